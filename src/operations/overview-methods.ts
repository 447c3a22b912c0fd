// What the dashboard shows beyond one session.
import { isFinal } from '../core/events.ts';
import { openTurns, roundUsd, type SessionSummary } from '../core/state.ts';
import type { Store } from '../sessions/store/store.ts';
import type { Handlers } from './handler.ts';
import { isVisible } from './session-access.ts';

/** In the order that they are listed. */
const GROUPS = ['waiting', 'active', 'finished'] as const;
export type Group = (typeof GROUPS)[number];

export interface OverviewParams {
  /** Words that must all be in a session's name, folder, model, tool, status or id. */
  search: string;
  group?: Group;
  offset: number;
  limit: number;
}

export interface OverviewRow extends SessionSummary {
  /** What an open turn is doing or asking. */
  activity?: string;
}

export interface Overview {
  rows: OverviewRow[];
  /** The position of the first row among those that match. */
  offset: number;
  matching: number;
  /** Of all sessions, whatever was searched for. */
  counts: Record<Group, number>;
  home: string;
}

export interface Spend {
  /** The local date. */
  day: string;
  model: string;
  usd: number;
  /** The part that is paid for by the token. The rest is a subscription's use at list prices. */
  billedUsd: number;
}

export interface OverviewMethods {
  overview: { params: OverviewParams; result: Overview; update: never };
  /** Covers the latest `days` that have any. */
  spend: { params: { days: number }; result: Spend[]; update: never };
}

function groupOf({ status }: SessionSummary): Group {
  return status === 'needs_input' ? 'waiting' : isFinal(status) ? 'finished' : 'active';
}

function hasWords({ name, cwd, model, tool, kind, status, sessionId }: SessionSummary, words: string[]): boolean {
  if (words.length === 0) return true;
  const text = `${name} ${cwd} ${model} ${kind === 'live' ? kind : tool} ${status}`.normalize().toLowerCase();
  return words.every((word) => text.includes(word) || sessionId.startsWith(word));
}

function withActivity(row: SessionSummary, store: Store): OverviewRow {
  if (isFinal(row.status)) return row;
  const [turn] = openTurns(store.get(row.sessionId).state);
  return { ...row, activity: turn?.pending[0]?.summary ?? turn?.activity };
}

export const OVERVIEW_HANDLERS: Handlers<OverviewMethods> = {
  async overview({ search, group, offset, limit }, caller) {
    const { store, layout } = caller.runtime;
    const grouped: Record<Group, SessionSummary[]> = { waiting: [], active: [], finished: [] };
    for (const row of store.list(({ cwd }) => isVisible(cwd, caller), Infinity)) grouped[groupOf(row)].push(row);
    const words = search.normalize().toLowerCase().match(/\S+/g) ?? [];
    const matching = (group ? [group] : GROUPS).flatMap((name) => grouped[name].filter((row) => hasWords(row, words)));
    return {
      rows: matching.slice(offset, offset + limit).map((row) => withActivity(row, store)),
      offset,
      matching: matching.length,
      counts: { waiting: grouped.waiting.length, active: grouped.active.length, finished: grouped.finished.length },
      home: layout.home,
    };
  },

  async spend({ days }, { runtime }) {
    return runtime.ledger.days(days).flatMap(({ day, charges }) => {
      const byModel = new Map<string, Spend>();
      for (const { model, usd, billed } of charges) {
        const sum = byModel.get(model) ?? { day, model, usd: 0, billedUsd: 0 };
        sum.usd = roundUsd(sum.usd + usd);
        if (billed) sum.billedUsd = roundUsd(sum.billedUsd + usd);
        byModel.set(model, sum);
      }
      return [...byModel.values()];
    });
  },
};
