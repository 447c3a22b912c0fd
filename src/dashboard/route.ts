import { useState } from 'preact/hooks';
import { useWindowEvent } from './hooks.ts';

export type Tab = 'transcript' | 'changes';
export type Route = { page: 'home' | 'spend' } | { page: 'session'; sessionId: string; tab: Tab };

export const HOME = '#/';
export const SPEND = '#/spend';

export function sessionLink(sessionId: string, tab: Tab = 'transcript'): string {
  return `#/sessions/${sessionId}${tab === 'changes' ? '/changes' : ''}`;
}

export function go(link: string): void {
  location.hash = link;
}

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useWindowEvent('hashchange', () => setHash(location.hash));
  const [, sessionId, changes] = /^#\/sessions\/(\w+)(\/changes)?$/.exec(hash) ?? [];
  if (sessionId) return { page: 'session', sessionId, tab: changes ? 'changes' : 'transcript' };
  return { page: hash === SPEND ? 'spend' : 'home' };
}
