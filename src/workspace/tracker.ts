import { resolve } from 'node:path';
import { Serial } from '../core/async.ts';
import { messageOf } from '../core/errors.ts';
import { isEnvFile, isInside, shownPath } from '../core/paths.ts';
import { EDIT_TOOLS, pathOf, SHELL_TOOLS, type ToolCall } from '../core/tools.ts';
import type { Layout } from '../settings/layout.ts';
import { realPath } from '../system/files.ts';
import { type Entry, readEntry } from './entries.ts';
import { repositoryRoot } from './folders.ts';
import type { Git } from './git.ts';
import { condense, type Journal, type Step, versionOf } from './journal.ts';
import { type Difference, Snapshots } from './snapshots.ts';

const OUTSIDE_GIT =
  "This folder is not in a git repository, so only the file tools' edits are listed and can be undone, not the shell's.";

export interface TrackerOptions {
  /** In the folder that Claude works in. */
  git: Git;
  layout: Layout;
  journal: Journal;
  /** Nobody else works in a worktree, so all that changes there is the session's. */
  inWorktree: boolean;
  report(this: void, news: { changedFiles?: string[]; notice?: string }): void;
}

/** Attributes changes by tool call, so that what a person edits between two calls stays theirs. */
export class ChangeTracker {
  readonly #serial = new Serial();
  readonly #openEdits = new Map<string, { path: string; before: Entry | null }>();
  readonly #openCommands = new Set<string>();
  readonly #steps: Step[] = [];
  #snapshots?: Promise<Snapshots>;
  #head?: string;

  constructor(private readonly options: TrackerOptions) {}

  get changedFiles(): string[] {
    return [...new Set(condense(this.#steps).map(({ path }) => path))];
  }

  /** Call it last thing before the tool runs. A second call for the same id starts afresh. */
  before(id: string, call: ToolCall): Promise<void> {
    return this.#serial.run(async () => {
      if (EDIT_TOOLS.includes(call.tool)) return this.#openEdit(id, pathOf(call));
      // An MCP tool may write files too.
      if (!SHELL_TOOLS.includes(call.tool) && !call.tool.startsWith('mcp__')) return;
      this.#openCommands.delete(id);
      await this.#snapshot();
      this.#openCommands.add(id);
    });
  }

  /** The tool will not run now. */
  forget(id: string): Promise<void> {
    return this.#serial.run(() => {
      this.#openEdits.delete(id);
      this.#openCommands.delete(id);
    });
  }

  after(id: string): Promise<void> {
    return this.#serial.run(async () => {
      const edit = this.#openEdits.get(id);
      const after = edit && readEntry(this.options.git.folder, edit.path);
      if (edit && after !== undefined) this.#record([{ ...edit, after }]);
      if (this.#openCommands.has(id)) await this.#snapshot();
      this.#openEdits.delete(id);
      this.#openCommands.delete(id);
    });
  }

  /** Closes the calls that were cut short or left in the background. */
  async finish(): Promise<void> {
    await this.#serial.run(() => {});
    await Promise.all([...this.#openEdits.keys(), ...this.#openCommands].map((id) => this.after(id)));
  }

  /** In a worktree: records all that has changed since the last snapshot, whoever did it. */
  catchUp(): Promise<void> {
    return this.#serial.run(() => this.#snapshot());
  }

  #openEdit(id: string, given: string | undefined): void {
    const { folder } = this.options.git;
    const full = given && realPath(resolve(folder, given));
    if (!full || !isInside(full, folder) || isEnvFile(full)) return;
    const path = shownPath(full, folder);
    const before = readEntry(folder, path);
    if (before === undefined) this.#gap(`${path} is too large to keep a copy of, so its edit cannot be undone.`);
    else this.#openEdits.set(id, { path, before });
  }

  async #snapshot(): Promise<void> {
    const { git, layout, inWorktree } = this.options;
    const root = repositoryRoot(git.folder);
    if (!root) return this.#gap(OUTSIDE_GIT);
    const isClaudes = inWorktree || this.#openCommands.size > 0;
    try {
      const snapshots = await (this.#snapshots ??= Snapshots.open(git, root, layout));
      const [differences, head] = await Promise.all([
        isClaudes ? snapshots.differences() : snapshots.skip(),
        git.head(),
      ]);
      this.#record(differences ?? []);
      if (this.#openCommands.size > 0 && head && head !== this.#head) await this.#recordCommits(head);
      this.#head = head;
    } catch (error) {
      this.#gap(`Some of the shell's changes could not be recorded, and undo will miss them: ${messageOf(error)}`);
    }
  }

  async #recordCommits(head: string): Promise<void> {
    const range = this.#head ? `${this.#head}..${head}` : head;
    const listed = await this.options.git.lines(
      'rev-list',
      '--max-count=20',
      '--reverse',
      '--abbrev-commit',
      '--pretty=oneline',
      range,
    );
    if (listed.length > 0) this.options.journal.add({ type: 'committed', commits: listed });
  }

  #record(differences: Difference[]): void {
    const { journal, inWorktree, report } = this.options;
    const steps = differences
      .filter(({ before, after }) => versionOf(before) !== versionOf(after))
      .map(({ path, before, after }) => ({ path, before: journal.keep(before), after: journal.keep(after) }));
    if (steps.length === 0) return;
    journal.add({ type: inWorktree ? 'drafted' : 'edited', steps });
    for (const step of steps) this.#steps.push(step);
    report({ changedFiles: steps.map(({ path }) => path) });
  }

  #gap(notice: string): void {
    this.options.journal.add({ type: 'gap', notice });
    this.options.report({ notice });
  }
}
