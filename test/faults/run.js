// Usage: npm run faults [-- TURNS [SEED]]. Exits with 1 if any promise was broken.
import { runFaults } from './faults.js';

const [turns = 2000, seed = 1] = process.argv.slice(2).map(Number);
const { figures, broken } = await runFaults({ turns, seed });
for (const [name, value] of Object.entries(figures)) console.log(`${name}: ${JSON.stringify(value)}`);
console.log(broken.length === 0 ? 'Every promise held.' : `Broken:\n${broken.join('\n')}`);
process.exitCode = broken.length === 0 ? 0 : 1;
