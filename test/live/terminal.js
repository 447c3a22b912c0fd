import { EventEmitter, once } from 'node:events';
import { existsSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { spawn } from '@lydell/node-pty';

export const ESC = '\u001B';
/** A title would cost a request of its own, and take a scripted reply. */
export const TERMINAL_ENV = { TERM: 'xterm-256color', CLAUDE_CODE_DISABLE_TERMINAL_TITLE: '1' };

/** Makes the world's home one whose person has used Claude Code before. Returns the binary. */
export async function onboard(world, { trusted = true, keyApproved = true } = {}) {
  if (!existsSync(world.path('../.claude.json'))) {
    const state = {
      hasCompletedOnboarding: true,
      projects: { [world.repo]: { hasTrustDialogAccepted: trusted } },
      customApiKeyResponses: { approved: keyApproved ? [world.env.ANTHROPIC_API_KEY.slice(-20)] : [], rejected: [] },
    };
    world.write('../.claude.json', JSON.stringify(state));
  }
  return (world.claudePath ??= (await (await world.embed()).ping()).claudeCode.path);
}

/** A program in a pseudo-terminal, with the person's hands and eyes. */
export function openTerminal(world, program, args = [], { cwd = world.repo, env = {} } = {}) {
  const pty = spawn(program, args, { cwd, cols: 160, rows: 50, env: { ...world.env, ...TERMINAL_ENV, ...env } });
  let output = '';
  const screen = new EventEmitter();
  pty.onData((data) => screen.emit('drawn', (output += data)));
  let isRunning = true;
  const exited = new Promise((resolve) => pty.onExit(resolve)).finally(() => (isRunning = false));
  // Claude Code draws spaces by moving the cursor.
  const squeezed = (text) => stripVTControlCharacters(text).replaceAll(/\s/g, '');
  const terminal = {
    pid: pty.pid,
    exited,
    press: (keys) => pty.write(keys),
    /** All that was drawn since `forget`. */
    drawn: () => stripVTControlCharacters(output),
    forget: () => void (output = ''),
    async sees(text) {
      const signal = AbortSignal.timeout(40_000);
      while (!squeezed(output).includes(squeezed(text))) {
        await once(screen, 'drawn', { signal }).catch(() => {
          throw new Error(`${JSON.stringify(text)} is not in:\n${terminal.drawn().slice(-3000)}`);
        });
      }
    },
    async draft(text) {
      terminal.forget();
      pty.write(text);
      await terminal.sees(text);
    },
    async type(text) {
      await terminal.draft(text);
      pty.write('\r');
    },
    async quit() {
      pty.kill('SIGTERM');
      await exited;
    },
    async kill() {
      if (isRunning) pty.kill('SIGKILL');
      await exited;
    },
  };
  world.defer(terminal.kill);
  return terminal;
}

/** The real interactive Claude Code, ready for a prompt. */
export async function openClaude(world, args = [], options = {}) {
  const terminal = openTerminal(world, await onboard(world), ['--permission-mode', 'default', ...args], options);
  await terminal.sees('for shortcuts');
  return terminal;
}
