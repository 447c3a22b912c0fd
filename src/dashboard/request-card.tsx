import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Approval, InputRequest, Question } from '../core/events.ts';
import { printable, reasonFor } from '../core/wording.ts';
import { act, type Input } from './api.ts';
import { Diff } from './diff.tsx';
import { useAction } from './hooks.ts';
import { Failure } from './parts.tsx';

/** A request can appear under a pointer that was about to click on something else. */
const UNARMED_MS = 500;

interface FormProps<Request> {
  request: Request;
  isBusy: boolean;
  respond(this: void, answer: Pick<Input<'respond'>, 'decision' | 'answer'>): void;
}

function ApprovalForm({ request, isBusy, respond }: FormProps<Approval>): JSX.Element {
  const { tool, path, command, diff, input, scope } = request;
  const [objection, setObjection] = useState('');
  const [isArmed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), UNARMED_MS);
    return () => clearTimeout(timer);
  }, []);
  const cannotAllow = isBusy || !isArmed;
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        respond({ decision: 'deny', answer: objection.trim() || undefined });
      }}
    >
      <h2>{printable(`Allow ${tool}${path ? ` on ${path}` : ''}?`)}</h2>
      <p class="reason">{printable(reasonFor(request))}</p>
      {diff ? <Diff patch={diff} /> : <pre>{printable(command ?? JSON.stringify(input, null, 2))}</pre>}
      <div class="actions">
        <button type="button" class="primary" disabled={cannotAllow} onClick={() => respond({ decision: 'allow' })}>
          Allow
        </button>
        <button
          type="button"
          title={printable(`Covers ${scope}`)}
          disabled={cannotAllow}
          onClick={() => respond({ decision: 'allow_for_session' })}
        >
          Allow for this session
        </button>
        <input
          aria-label="Reason for denying"
          placeholder="Or tell Claude why not"
          value={objection}
          onInput={({ currentTarget }) => setObjection(currentTarget.value)}
        />
        <button class="danger" disabled={isBusy}>
          Deny
        </button>
      </div>
    </form>
  );
}

interface Choice {
  picked: string[];
  own: string;
}

function QuestionForm({ request: { questions }, isBusy, respond }: FormProps<Question>): JSX.Element {
  const [choices, setChoices] = useState<Choice[]>(questions.map(() => ({ picked: [], own: '' })));
  const answer = choices.map(({ picked, own }) => [...picked, own.trim()].filter(Boolean).join(', '));
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        respond({ answer });
      }}
    >
      {questions.map(({ question, options, multiSelect }, position) => {
        const { picked = [], own = '' } = choices[position] ?? {};
        const choose = (choice: Choice): void => setChoices(choices.with(position, choice));
        const toggled = (label: string): string[] =>
          picked.includes(label) ? picked.filter((other) => other !== label) : [...picked, label];
        return (
          <fieldset>
            <legend>{printable(question)}</legend>
            {options.map(({ label, description }) => (
              <label class="option">
                <input
                  type={multiSelect ? 'checkbox' : 'radio'}
                  name={`question-${position}`}
                  checked={picked.includes(label)}
                  onChange={() => choose(multiSelect ? { picked: toggled(label), own } : { picked: [label], own: '' })}
                />
                <strong>{printable(label)}</strong> <span>{printable(description ?? '')}</span>
              </label>
            ))}
            <input
              aria-label="Your own answer"
              placeholder="Or your own answer"
              value={own}
              onInput={({ currentTarget }) => choose({ picked: multiSelect ? picked : [], own: currentTarget.value })}
            />
          </fieldset>
        );
      })}
      <div class="actions">
        <button class="primary" disabled={isBusy || answer.includes('')}>
          Answer
        </button>
        <button type="button" disabled={isBusy} onClick={() => respond({ decision: 'deny' })}>
          Skip
        </button>
      </div>
    </form>
  );
}

export function RequestCard({ sessionId, request }: { sessionId: string; request: InputRequest }): JSX.Element {
  const { run, isBusy, error } = useAction();
  const respond: FormProps<InputRequest>['respond'] = (answer) =>
    run(() => act('respond', { sessionId, requestId: request.requestId, ...answer, waitSeconds: 0 }));
  return (
    <section class="request" tabIndex={-1} aria-label={request.kind === 'approval' ? 'Approval' : 'Question'}>
      {request.kind === 'approval' ? (
        <ApprovalForm request={request} isBusy={isBusy} respond={respond} />
      ) : (
        <QuestionForm request={request} isBusy={isBusy} respond={respond} />
      )}
      <Failure error={error} />
    </section>
  );
}
