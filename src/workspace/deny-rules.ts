// The `permissions.deny` rules in Claude Code's own settings. They only narrow, so they need no trust.
import { join, relative } from 'node:path';
import ignore from 'ignore';
import { BridgeError } from '../core/errors.ts';
import { parseJsonText } from '../core/json-text.ts';
import { rulePath } from '../core/paths.ts';
import { anchored, deniedIn, type Rule } from '../core/rules.ts';
import type { Profile } from '../settings/profile.ts';
import { decodeText, realPath, stampOf } from '../system/files.ts';
import { readConfined } from './confined-read.ts';
import { projectRoot } from './folders.ts';

const MAX_BYTES = 2 ** 20;
const FILES = ['settings.json', 'settings.local.json'];

function settingsAt(path: string, root: string, profile: Profile): unknown {
  const reading = stampOf(path) === '-' ? undefined : readConfined(path, root, profile, MAX_BYTES);
  const text = reading && 'bytes' in reading ? decodeText(reading.bytes) : '';
  const failure = (why: string): BridgeError =>
    new BridgeError('invalid_settings', `The deny rules in ${path} cannot be read: ${why}.`, 'Correct the file.');
  return text.includes('deny') ? parseJsonText(text, failure) : undefined;
}

/** The person's rules and the project's, with absolute paths. `cwd` is `origin`, or its counterpart in a worktree. */
export function denyRulesFor(origin: string, cwd: string, profile: Profile): Rule[] {
  const root = projectRoot(origin, profile);
  const home = rulePath(realPath(profile.layout.home));
  const at = (rules: Rule[], source: string, folder: string): Rule[] =>
    rules.map((rule) => anchored(rule, { home, source: rulePath(source), folder: rulePath(folder) }));
  return [...new Set([root, origin])].flatMap((folder) => {
    const own = FILES.flatMap((name) => deniedIn(settingsAt(join(folder, '.claude', name), root, profile)));
    return [...new Set([folder, join(cwd, relative(origin, folder))])].flatMap((place) => [
      ...at(profile.denied, profile.claudeDir, place),
      ...at(own, place, place),
    ]);
  });
}

/** The one of those rules that keeps Claude from reading a file, if there is one. */
export function ruleAgainstReading(rules: readonly Rule[], path: string): Rule | undefined {
  return rules.find(
    ({ tool, pattern }) =>
      tool === 'Read' &&
      pattern &&
      ignore().add(pattern.slice(1).normalize()).ignores(rulePath(path).slice(2).normalize()),
  );
}
