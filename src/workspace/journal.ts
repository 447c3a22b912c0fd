import { BridgeError } from '../core/errors.ts';
import { hashOf } from '../system/hash.ts';
import { appendRecord, readRecords, type Shelf } from '../system/shelf.ts';
import type { Entry } from './entries.ts';

const FILE = 'changes.jsonl';

/** One state of a file: its kind and the hash of its content, or `null` for no file. */
export type Version = `${Entry['kind']}:${string}` | null;

export interface Step {
  path: string;
  before: Version;
  after: Version;
}

export type JournalRecord =
  /** Claude changed files: in the person's folder, or in the session's worktree. */
  | { type: 'edited' | 'drafted'; steps: Step[] }
  /** The worktree's changes were written to the person's folder. */
  | { type: 'applied'; steps: Step[] }
  | { type: 'undone' | 'redone' | 'discarded' }
  | { type: 'committed'; commits: string[] }
  /** Some changes could not be recorded. */
  | { type: 'gap'; notice: string };

export interface History {
  /** In the worktree only. */
  drafted: Step[];
  /** In the person's folder. */
  landed: Step[];
  /** What the last undo took back. */
  undone: Step[];
  commits: string[];
  gaps: string[];
}

export function versionOf(entry: Entry | null): Version {
  return entry && `${entry.kind}:${hashOf(entry.content)}`;
}

/** Joins each file's consecutive steps. A file keeps several only where someone else edited it in between. */
export function condense(steps: Step[]): Step[] {
  const byPath = new Map<string, Step[]>();
  for (const step of steps) {
    const runs = byPath.get(step.path) ?? [];
    byPath.set(step.path, runs);
    const last = runs.at(-1);
    // A file tool's edit is seen again by the snapshot of a command that runs beside it.
    if (last?.after === step.after) continue;
    if (last?.after === step.before) runs[runs.length - 1] = { ...last, after: step.after };
    else runs.push(step);
  }
  const kept = [...byPath.values()].flat().filter(({ before, after }) => before !== after);
  return kept.toSorted((a, b) => (a.path < b.path ? -1 : a.path > b.path ? 1 : 0));
}

function replay(history: History, record: JournalRecord): void {
  switch (record.type) {
    case 'drafted':
      for (const step of record.steps) history.drafted.push(step);
      break;
    case 'edited':
    case 'applied':
      for (const step of record.steps) history.landed.push(step);
      Object.assign(history, { drafted: [], undone: [] });
      break;
    case 'undone':
      Object.assign(history, { undone: history.landed, landed: [] });
      break;
    case 'redone':
      Object.assign(history, { landed: history.undone, undone: [] });
      break;
    case 'discarded':
      Object.assign(history, { drafted: [], commits: [] });
      break;
    case 'committed':
      history.commits.push(...record.commits);
      break;
    case 'gap':
      if (!history.gaps.includes(record.notice)) history.gaps.push(record.notice);
  }
}

/** What a session changed, with the contents before and after. It needs neither git nor the snapshots to be read. */
export class Journal {
  constructor(private readonly shelf: Shelf) {}

  history(): History {
    const history: History = { drafted: [], landed: [], undone: [], commits: [], gaps: [] };
    for (const record of readRecords(this.shelf, FILE).records) replay(history, record as JournalRecord);
    return {
      ...history,
      drafted: condense(history.drafted),
      landed: condense(history.landed),
      undone: condense(history.undone),
    };
  }

  add(record: JournalRecord): void {
    appendRecord(this.shelf, FILE, record);
  }

  keep(entry: Entry | null): Version {
    const version = versionOf(entry);
    if (entry && version && this.shelf.size(this.#blob(version)) === 0)
      this.shelf.write(this.#blob(version), entry.content);
    return version;
  }

  entry(version: Version): Entry | null {
    if (!version) return null;
    const entry = {
      kind: version.slice(0, version.indexOf(':')) as Entry['kind'],
      content: this.shelf.read(this.#blob(version)),
    };
    if (versionOf(entry) === version) return entry;
    throw new BridgeError(
      'session_unavailable',
      "A stored copy of one of the session's files is damaged.",
      'Restore the files with git instead.',
    );
  }

  #blob(version: string): string {
    return `blobs/${version.slice(version.indexOf(':') + 1)}`;
  }
}
