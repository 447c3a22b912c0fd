import { readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Profile } from '../settings/profile.ts';
import { decodeText, stampOf } from '../system/files.ts';
import { readConfined } from './confined-read.ts';
import { gitDirOf } from '../system/git-dir.ts';
import { projectRoot } from './folders.ts';

const MAX_BYTES = 2 ** 20;
const MAX_WATCHED = 500;
const LOADED_BY_CLAUDE = ['CLAUDE.md', join('.claude', 'CLAUDE.md'), 'CLAUDE.local.md'];

export interface Instructions {
  /** What the bridge adds to the system prompt, because the safe launch does not load it. */
  text: string;
  /** Changes with the files that Claude Code loads itself. */
  stamp: string;
}

function ruleFiles(folder: string, depth = 0): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      return entry.isFile() || depth > 4 ? [path] : [path, ...ruleFiles(path, depth + 1)];
    });
  } catch {
    return [];
  }
}

/** From the top of the repository down to `folder`. */
function lineage(folder: string, root: string): string[] {
  return folder === root ? [folder] : [...lineage(dirname(folder), root), folder];
}

/** A repository's CLAUDE.md, else its AGENTS.md, for the folder and those above it in the repository. */
export function readInstructions(folder: string, profile: Profile): Instructions {
  const root = projectRoot(folder, profile);
  const read = (path: string): string | undefined => {
    const reading = stampOf(path) === '-' ? undefined : readConfined(path, root, profile, MAX_BYTES);
    return reading && 'bytes' in reading ? decodeText(reading.bytes) : undefined;
  };

  const sections = lineage(folder, root).flatMap((parent) => {
    const names = [...LOADED_BY_CLAUDE.slice(0, 2), 'AGENTS.md'];
    const name = names.find((candidate) => stampOf(join(parent, candidate)) !== '-');
    const content = name && (parent !== folder || name === 'AGENTS.md') ? read(join(parent, name)) : undefined;
    return content ? [`Project instructions, from ${join(parent, name ?? '')}:\n\n${content}`] : [];
  });

  const watched = new Set([
    ...LOADED_BY_CLAUDE.map((name) => join(folder, name)),
    ...ruleFiles(join(folder, '.claude', 'rules')),
  ]);
  // A Set's loop also visits what is added during it, and so follows imports of imports.
  for (const path of watched) {
    for (const [, imported = ''] of read(path)?.matchAll(/(?:^|[\s(*_])@((?:\\ |[^\s#)*])+)/g) ?? []) {
      if (watched.size < MAX_WATCHED) watched.add(resolve(dirname(path), imported.replaceAll('\\ ', ' ')));
    }
  }
  // The first message names the branch and the latest commits.
  const gitDir = gitDirOf(root);
  const history = [join(gitDir, 'HEAD'), join(gitDir, 'logs', 'HEAD')];
  return { text: sections.join('\n\n'), stamp: [...watched, ...history].map(stampOf).join() };
}
