import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { BridgeError } from '../core/errors.ts';
import { openTurns, type SessionState } from '../core/state.ts';
import { act, type Output } from './api.ts';
import { Diff } from './diff.tsx';
import { counted } from './format.ts';
import { useAction, useLoaded } from './hooks.ts';
import { Dialog, Empty, Failure } from './parts.tsx';

type Report = Output<'changes'>;

async function wholeDiff(sessionId: string): Promise<Report> {
  let report = await act('changes', { sessionId });
  while (report.nextCursor) {
    const page = await act('changes', { sessionId, cursor: report.nextCursor });
    report = { ...page, text: report.text + page.text };
  }
  return report;
}

/** Acts only on what was reviewed. Another client may have acted meanwhile, and a second undo reverses the first. */
async function actOn(shown: Report, action: Report['action']): Promise<void> {
  const { sessionId, state, text } = await wholeDiff(shown.sessionId);
  if (state !== shown.state || text !== shown.text)
    throw new BridgeError('conflict', 'Nothing was done, because this view was out of date.', 'It is current now.');
  await act('changes', { sessionId, action });
}

function whereabouts({ state, changedFiles }: Report): string {
  if (state === 'undone') return 'The changes are undone.';
  const place = state === 'in_worktree' ? 'a worktree. Your folder is untouched.' : 'your folder.';
  return `${counted(changedFiles.length, 'file')} changed in ${place}`;
}

export function ChangesView({ state }: { state: SessionState }): JSX.Element {
  const { sessionId, turnCount } = state;
  const open = openTurns(state);
  const [actions, setActions] = useState(0);
  const [isConfirming, setConfirming] = useState(false);
  const acting = useAction();
  // While a turn runs, any tool may have changed a file.
  const progress = open[0] && `${open[0].changedFiles.length} ${open[0].activity}`;
  const { value: report, error, isLoading } = useLoaded(() => wholeDiff(sessionId), [turnCount, progress, actions]);

  function perform(action: Report['action']): void {
    if (report) acting.run(() => actOn(report, action).finally(() => setActions(actions + 1)));
  }

  const disabled = acting.isBusy || isLoading || open.length > 0;
  return (
    <div class="pane">
      <section class="column wide changes" aria-label="Changes">
        {report?.state === 'none' && (
          <Empty icon="file" title={open.length > 0 ? 'No changes yet' : 'No changes'}>
            <p>What this session does to files appears here, to review and to undo.</p>
          </Empty>
        )}
        {report && report.state !== 'none' && (
          <div class="actions">
            <p role="status">
              {whereabouts(report)} {open.length > 0 && 'The session is still at work.'}
            </p>
            {report.state === 'in_worktree' ? (
              <>
                <button class="danger" disabled={disabled} onClick={() => setConfirming(true)}>
                  Discard
                </button>
                <button class="primary" disabled={disabled} onClick={() => perform('apply')}>
                  Apply
                </button>
              </>
            ) : (
              <button disabled={disabled} onClick={() => perform(report.state === 'undone' ? 'apply' : 'undo')}>
                {report.state === 'undone' ? 'Bring them back' : 'Undo'}
              </button>
            )}
          </div>
        )}
        <Failure error={acting.error ?? error} />
        {report?.notices.map((notice) => (
          <p class="notice">{notice}</p>
        ))}
        {report?.text && <Diff patch={report.text} />}
      </section>
      {isConfirming && (
        <Dialog title="Discard these changes?" onClose={() => setConfirming(false)}>
          <p>The worktree is removed, and this cannot be undone.</p>
          <div class="actions">
            <button>Keep them</button>
            <button class="danger" onClick={() => perform('discard')}>
              Discard for good
            </button>
          </div>
        </Dialog>
      )}
    </div>
  );
}
