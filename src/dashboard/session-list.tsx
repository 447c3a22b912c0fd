// Only the rows near the scroll position are fetched and drawn, so the list is as quick with many sessions as with few.
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { dollars, printable } from '../core/wording.ts';
import type { Group, Overview, OverviewParams, OverviewRow } from '../operations/overview-methods.ts';
import { ago, dotted, folderName, shortModel } from './format.ts';
import { useKeys } from './hooks.ts';
import { Empty, Icon, StatusMark } from './parts.tsx';
import { go, sessionLink } from './route.ts';

const ROW_PIXELS = 60;
/** The window moves in steps of this many rows, and keeps at least a step in hand on each side. */
const STEP = 25;

export const FIRST_QUERY: OverviewParams = { search: '', offset: 0, limit: 5 * STEP };

const FILTERS: { group?: Group; label: string; none: string }[] = [
  { label: 'All', none: 'No sessions' },
  { group: 'waiting', label: 'Needs you', none: 'Nothing needs you' },
  { group: 'active', label: 'Running', none: 'Nothing is running' },
];

export function totalOf({ counts }: Overview): number {
  return counts.waiting + counts.active + counts.finished;
}

function Row({ row, position, isSelected }: { row: OverviewRow; position: number; isSelected: boolean }): JSX.Element {
  const { sessionId, name, status, kind, tool, cwd, model, activity, costUsd, updatedAt } = row;
  const facts = dotted(kind === 'live' ? 'live' : tool, tool !== 'search' && folderName(cwd), shortModel(model));
  return (
    <li style={{ top: `${position * ROW_PIXELS}px`, height: `${ROW_PIXELS}px` }}>
      <a class={`row is-${status}`} href={sessionLink(sessionId)} aria-current={isSelected && 'page'}>
        <StatusMark status={status} />
        <span class="row-name">{printable(name)}</span>
        <time dateTime={updatedAt} title={new Date(updatedAt).toLocaleString()}>
          {ago(updatedAt)}
        </time>
        <span class="row-facts">{printable(activity ?? facts)}</span>
        <span class="row-cost">{costUsd > 0 && dollars(costUsd)}</span>
      </a>
    </li>
  );
}

interface Props {
  overview: Overview;
  query: OverviewParams;
  selected: string | undefined;
  onQuery(this: void, query: OverviewParams): void;
}

export function SessionList({ overview, query, selected, onQuery }: Props): JSX.Element | null {
  const { rows, offset, matching, counts } = overview;
  const scroller = useRef<HTMLDivElement>(null);
  const search = useRef<HTMLInputElement>(null);

  function narrow(change: Partial<OverviewParams>): void {
    scroller.current?.scrollTo({ top: 0 });
    onQuery({ ...query, ...change, offset: 0 });
  }

  function followScroll({ scrollTop }: HTMLElement): void {
    const wanted = Math.max(0, Math.floor(scrollTop / ROW_PIXELS / STEP) - 1) * STEP;
    if (wanted !== query.offset) onQuery({ ...query, offset: wanted });
  }

  function move(by: number): void {
    const current = rows.findIndex(({ sessionId }) => sessionId === selected);
    const firstInView = Math.ceil((scroller.current?.scrollTop ?? 0) / ROW_PIXELS) - offset;
    const next = rows[current < 0 ? firstInView : current + by];
    if (next) go(sessionLink(next.sessionId));
  }

  useKeys({ j: () => move(1), k: () => move(-1), '/': () => search.current?.select() });
  useEffect(
    () => scroller.current?.querySelector('[aria-current=page]')?.scrollIntoView({ block: 'nearest' }),
    [selected],
  );

  if (totalOf(overview) === 0) return null;
  const none = query.search.trim() ? 'No session matches' : FILTERS.find(({ group }) => group === query.group)?.none;
  return (
    <>
      <label class="search">
        <Icon name="search" />
        <input
          ref={search}
          type="search"
          aria-label="Search sessions"
          placeholder="Search names, folders, models"
          value={query.search}
          onInput={({ currentTarget }) => narrow({ search: currentTarget.value })}
          onKeyDown={({ key, currentTarget }) => {
            if (key === 'Enter' || key === 'Escape') currentTarget.blur();
            if (key === 'Enter' && rows[0]) go(sessionLink(rows[0].sessionId));
          }}
        />
        <kbd>/</kbd>
      </label>
      <div class="segments" role="group" aria-label="Show">
        {FILTERS.map(({ group, label }) => (
          <button aria-pressed={group === query.group} onClick={() => narrow({ group })}>
            {label}{' '}
            <span class={`count ${group === 'waiting' && counts.waiting > 0 ? 'is-urgent' : ''}`}>
              {(group ? counts[group] : totalOf(overview)).toLocaleString()}
            </span>
          </button>
        ))}
      </div>
      <div class="rows" ref={scroller} onScroll={({ currentTarget }) => followScroll(currentTarget)}>
        {matching === 0 && <Empty icon="search" title={none ?? ''} />}
        <ul style={{ height: `${matching * ROW_PIXELS}px` }}>
          {rows.map((row, index) => (
            <Row key={row.sessionId} row={row} position={offset + index} isSelected={row.sessionId === selected} />
          ))}
        </ul>
      </div>
    </>
  );
}
