import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { BridgeError } from '../core/errors.ts';
import { isOlder } from '../core/version.ts';
import type { Profile } from '../settings/profile.ts';
import { findProgram, stampOf } from '../system/files.ts';
import { run } from '../system/run.ts';

/** The version that the pinned Agent SDK ships. Older ones ignore some of the safety options without a word. */
export const CLAUDE_CODE_VERSION = '2.1.358';

export interface Binary {
  path: string;
  version: string;
}

function bundledBinary(): string | undefined {
  const sdk = createRequire(createRequire(import.meta.url).resolve('@anthropic-ai/claude-agent-sdk'));
  const { platform, arch } = process;
  const isMusl = platform === 'linux' && existsSync('/etc/alpine-release');
  for (const flavour of isMusl ? ['-musl', ''] : ['', '-musl']) {
    try {
      return sdk.resolve(
        `@anthropic-ai/claude-agent-sdk-${platform}-${arch}${flavour}/claude${platform === 'win32' ? '.exe' : ''}`,
      );
    } catch {
      // npm installs only the flavour that fits the machine.
    }
  }
  return undefined;
}

async function inspect(path: string, profile: Profile): Promise<Binary> {
  const { stdout, stderr } = await run(path, ['--version'], { env: profile.childEnv, timeoutMs: 15_000 });
  const version = /\d+\.\d+\.\d+/.exec(stdout.toString())?.[0];
  const hint = 'Run `claude update`, or unset CLAUDE_BRIDGE_CLAUDE_PATH to use the binary that comes with the bridge.';
  if (!version)
    throw new BridgeError(
      'claude_unavailable',
      `${path} does not run as Claude Code: ${stderr || 'no version'}.`,
      hint,
    );
  if (isOlder(version, CLAUDE_CODE_VERSION)) {
    const message = `${path} is Claude Code ${version}; the bridge's safety options need ${CLAUDE_CODE_VERSION} or later.`;
    throw new BridgeError('claude_unavailable', message, hint);
  }
  return { path, version };
}

/** Finds the binary to run: the person's choice, else the SDK's own, else the one on PATH. */
export class Binaries {
  readonly #bundled = bundledBinary();
  readonly #inspected = new Map<string, Binary>();

  async find(profile: Profile): Promise<Binary> {
    const chosen = profile.settings.claudePath;
    if (!chosen && this.#bundled) return { path: this.#bundled, version: CLAUDE_CODE_VERSION };
    const path = chosen ?? findProgram('claude', profile.childEnv.PATH);
    if (!path || !existsSync(path)) {
      throw new BridgeError(
        'claude_unavailable',
        path ? `There is no Claude Code binary at ${path}.` : 'No Claude Code binary was found.',
        'Point CLAUDE_BRIDGE_CLAUDE_PATH at one, or unset it and reinstall the bridge with its optional dependencies.',
      );
    }
    const key = `${path} ${stampOf(path)}`;
    const binary = this.#inspected.get(key) ?? (await inspect(path, profile));
    this.#inspected.set(key, binary);
    return binary;
  }
}
