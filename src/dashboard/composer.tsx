import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { openTurns, type SessionState } from '../core/state.ts';
import { act } from './api.ts';
import { useAction, useKeys } from './hooks.ts';
import { Failure, Icon } from './parts.tsx';
import { go, sessionLink } from './route.ts';

/** `drafts` keeps what was typed for each session while another is looked at. */
export function Composer({ state, drafts }: { state: SessionState; drafts: Map<string, string> }): JSX.Element {
  const { sessionId } = state;
  const [prompt, setPrompt] = useState(drafts.get(sessionId) ?? '');
  const field = useRef<HTMLTextAreaElement>(null);
  const sending = useAction();
  useKeys({ r: () => field.current?.focus() });

  function write(text: string): void {
    drafts.set(sessionId, text);
    setPrompt(text);
  }

  function send(event: Event): void {
    event.preventDefault();
    const text = drafts.get(sessionId);
    if (!text?.trim()) return;
    sending.run(async () => {
      await act('follow_up', { sessionId, prompt: text, waitSeconds: 0 });
      write('');
      if (field.current) go(sessionLink(sessionId));
    });
  }

  return (
    <>
      <Failure error={sending.error} />
      <form class="composer" onSubmit={send}>
        <textarea
          ref={field}
          rows={1}
          aria-label="Follow-up"
          placeholder={openTurns(state).length > 0 ? 'Queue a follow-up' : 'Send a follow-up'}
          value={prompt}
          readOnly={sending.isBusy}
          onInput={({ currentTarget }) => write(currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key === 'Escape') event.currentTarget.blur();
            if (event.key === 'Enter' && !event.shiftKey && !event.isComposing) send(event);
          }}
        />
        <button class="primary" aria-label="Send" disabled={sending.isBusy || !prompt.trim()}>
          <Icon name="send" />
        </button>
      </form>
    </>
  );
}
