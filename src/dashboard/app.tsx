import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Overview } from '../operations/overview-methods.ts';
import { Locked, request } from './api.ts';
import { counted } from './format.ts';
import { useKeys, useRepeat } from './hooks.ts';
import { Dialog, Empty, Failure, Icon } from './parts.tsx';
import { go, HOME, SPEND, useRoute } from './route.ts';
import { FIRST_QUERY, SessionList, totalOf } from './session-list.tsx';
import { SessionView } from './session-view.tsx';
import { SpendView } from './spend-view.tsx';

const REFRESH_MS = 1000;

const SHORTCUTS = {
  'j k': 'Next and previous session',
  '/': 'Search',
  a: 'Go to the open question or approval',
  r: 'Write a follow-up',
  't c': 'Transcript and changes',
  s: 'Spend',
  Esc: 'Leave a field, or close the session',
  '?': 'This list',
};

function Shortcuts({ onClose }: { onClose(this: void): void }): JSX.Element {
  return (
    <Dialog title="Keyboard" onClose={onClose}>
      <dl class="shortcuts">
        {Object.entries(SHORTCUTS).map(([keys, meaning]) => (
          <div>
            <dt>
              {keys.split(' ').map((key) => (
                <kbd>{key}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
      <div class="actions">
        <button>Close</button>
      </div>
    </Dialog>
  );
}

function Welcome({ overview }: { overview: Overview }): JSX.Element {
  const { waiting, active } = overview.counts;
  if (totalOf(overview) === 0) {
    return (
      <Empty icon="chat" title="No sessions yet">
        <p>
          Whatever an agent, an editor or a script asks of Claude Code appears here as it happens. Try it in a project:
        </p>
        <pre>claude-bridge ask "What does this project do?"</pre>
      </Empty>
    );
  }
  const title = waiting > 0 ? `${counted(waiting, 'session')} waiting for you` : 'Nothing needs you';
  return (
    <Empty icon={waiting > 0 ? 'chat' : 'check'} title={title}>
      <p>
        {active > 0 && `${counted(active, 'session')} at work. `}Choose a session, or press <kbd>j</kbd> for the first.
      </p>
    </Empty>
  );
}

export function App(): JSX.Element {
  const route = useRoute();
  const [query, setQuery] = useState(FIRST_QUERY);
  const [overview, setOverview] = useState<Overview>();
  const [showsHelp, setShowsHelp] = useState(false);
  const [statusChanges, setStatusChanges] = useState(0);
  const drafts = useMemo(() => new Map<string, string>(), []);
  const error = useRepeat(async (signal) => setOverview(await request('overview', query, signal)), REFRESH_MS, [
    query,
    statusChanges,
  ]);
  const waiting = overview?.counts.waiting ?? 0;
  useEffect(() => void (document.title = `${waiting > 0 ? `(${waiting}) ` : ''}claude-bridge`), [waiting]);
  useKeys({ s: () => go(SPEND), '?': () => setShowsHelp(true), Escape: () => go(HOME) });

  if (error instanceof Locked) {
    return (
      <Empty icon="lock" title="This page needs its link">
        <p>The dashboard has a new link each time it starts. Open the one in your terminal, or start it again:</p>
        <pre>claude-bridge dashboard</pre>
      </Empty>
    );
  }
  return (
    <div class={`app on-${route.page} ${overview && totalOf(overview) === 0 ? 'is-new' : ''}`}>
      <div class="banner">
        <Failure error={error} />
      </div>
      <nav class="sidebar" aria-label="Sessions">
        <header class="brand">
          <a href={HOME}>
            <img src="/icon.svg" alt="" />
            claude-bridge
          </a>
          <a class="quiet button" href={SPEND} aria-current={route.page === 'spend' && 'page'}>
            <Icon name="chart" /> Spend
          </a>
          <button class="quiet help" aria-label="Keyboard shortcuts" onClick={() => setShowsHelp(true)}>
            ?
          </button>
        </header>
        {overview && (
          <SessionList
            overview={overview}
            query={query}
            onQuery={setQuery}
            selected={route.page === 'session' ? route.sessionId : undefined}
          />
        )}
      </nav>
      <main>
        {route.page === 'session' && (
          <SessionView
            key={route.sessionId}
            sessionId={route.sessionId}
            tab={route.tab}
            home={overview?.home}
            drafts={drafts}
            isOffline={error !== undefined}
            onStatusChange={() => setStatusChanges((count) => count + 1)}
          />
        )}
        {route.page === 'spend' && <SpendView />}
        {route.page === 'home' && overview && <Welcome overview={overview} />}
      </main>
      {showsHelp && <Shortcuts onClose={() => setShowsHelp(false)} />}
    </div>
  );
}
