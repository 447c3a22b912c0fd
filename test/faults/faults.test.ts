import { expect, test } from 'vitest';
import { runFaults } from './faults.js';

test.skipIf(process.platform !== 'linux')('a short fault run keeps every promise', { timeout: 600_000 }, async () => {
  const { broken, figures } = await runFaults({ turns: 100, seed: 1 });
  expect(broken).toEqual([]);
  expect(figures.endings.completed).toBeGreaterThan(40);
  expect(figures.kills.service).toBeGreaterThan(0);
  expect(figures.kills.client).toBeGreaterThan(0);
});
