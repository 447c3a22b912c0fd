import { createInterface } from 'node:readline/promises';
import type { BridgeEvent, InputRequest } from '../core/events.ts';
import { oneLine } from '../core/tools.ts';
import { describeRequest, printable } from '../core/wording.ts';
import type { Connection, Update, View } from '../operations/protocol.ts';
import { call, readEvents } from '../service/calls.ts';
import { printView, remark } from './output.ts';

const CLEAR_LINE = '\r\u001B[2K';
const DECISION_KEYS: Record<string, string> = { y: 'allow', a: 'allow_for_session', n: 'deny' };

/** Shows one turn while it runs: on a terminal its text and a progress line, and anywhere its questions and approvals. */
export class TurnDisplay {
  readonly #over = new AbortController();
  readonly #requests = new Map<string, AbortController>();
  #asking: Promise<void> = Promise.resolve();
  #streaming?: Promise<void>;
  /** The part of the newest message that is on the screen. */
  #shown = '';
  #isMidLine = false;
  #hasProgressLine = false;
  #isPrompting = false;

  constructor(
    private readonly connection: Connection,
    private readonly streamsText: boolean,
  ) {}

  update({ sessionId, turn, after, activity, pending = [] }: Update): void {
    if (after !== undefined && this.streamsText) this.#streaming = this.#stream(sessionId, turn, after).catch(() => {});
    for (const [requestId, request] of this.#requests)
      if (!pending.some((open) => open.requestId === requestId)) request.abort();
    for (const request of pending.filter(({ requestId }) => !this.#requests.has(requestId))) {
      const withdrawn = new AbortController();
      this.#requests.set(request.requestId, withdrawn);
      this.#asking = this.#asking.then(() => this.#ask(sessionId, request, withdrawn.signal)).catch(() => {});
    }
    if (activity && pending.length === 0 && process.stderr.isTTY && !this.#isMidLine && !this.#isPrompting) {
      process.stderr.write(CLEAR_LINE + oneLine(printable(`… ${activity}`), (process.stderr.columns || 80) - 2));
      this.#hasProgressLine = true;
    }
  }

  /** Prints what the stream has not shown. */
  async finish(view?: View): Promise<void> {
    this.#over.abort();
    for (const request of this.#requests.values()) request.abort();
    await Promise.all([this.#streaming, this.#asking]);
    const isContinued = view !== undefined && this.#shown !== '' && view.body.startsWith(this.#shown);
    if (isContinued) this.#write(view.body.slice(this.#shown.length));
    this.#freshLine();
    if (view) printView(isContinued ? { ...view, body: '' } : view);
  }

  async #stream(sessionId: string, turn: number | undefined, after: number): Promise<void> {
    for await (const event of readEvents(this.connection, sessionId, {
      after,
      untilIdle: true,
      signal: this.#over.signal,
    })) {
      if ('turn' in event && event.turn === turn) this.#show(event);
    }
  }

  #show(event: BridgeEvent): void {
    if (event.type === 'tool.event' && event.phase === 'started' && !this.#isPrompting) this.#freshLine();
    if (event.type !== 'agent.delta') return;
    if (event.fresh) this.#freshLine();
    this.#shown = event.fresh ? event.text : this.#shown + event.text;
    this.#write(event.text);
  }

  #write(text: string): void {
    if (!text) return;
    if (this.#hasProgressLine) this.#freshLine();
    process.stdout.write(printable(text));
    this.#isMidLine = !text.endsWith('\n');
  }

  #freshLine(): void {
    if (this.#hasProgressLine) process.stderr.write(CLEAR_LINE);
    if (this.#isMidLine) process.stdout.write('\n');
    this.#hasProgressLine = this.#isMidLine = false;
  }

  async #ask(sessionId: string, request: InputRequest, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const { requestId, kind } = request;
    this.#freshLine();
    remark(describeRequest(request));
    if (!process.stdin.isTTY || !process.stderr.isTTY) {
      const answer = kind === 'question' ? '--answer TEXT' : '--decision allow';
      return remark(`Waiting for: claude-bridge respond ${sessionId} ${requestId} ${answer}`);
    }
    const terminal = createInterface({ input: process.stdin, output: process.stderr });
    terminal.on('SIGINT', () => process.emit('SIGINT'));
    this.#isPrompting = true;
    try {
      const read = async (prompt: string, accept: (line: string) => string | undefined): Promise<string> =>
        accept((await terminal.question(prompt, { signal })).trim()) || read(prompt, accept);
      const answer: string[] = [];
      for (const { question } of kind === 'question' ? request.questions : [])
        answer.push(await read(`${oneLine(printable(question), 60)} `, (line) => line));
      const choose = (line: string): string | undefined =>
        DECISION_KEYS[/^(?:y|yes|a|always|n|no)$/i.test(line) ? line.charAt(0).toLowerCase() : ''];
      const reply =
        kind === 'question'
          ? { answer }
          : { decision: await read('Allow? [y]es, [a]lways in this session, [n]o: ', choose) };
      await call(this.connection, { name: 'respond', input: { sessionId, requestId, ...reply, waitSeconds: 0 } });
    } finally {
      terminal.close();
      this.#isPrompting = false;
    }
  }
}
