import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import type { Report, Routes } from '../../plugin/hooks/protocol.js';
import { messageOf } from '../core/errors.ts';
import { type Attachment, CONVERSATION_ID } from './attachment.ts';
import { relayHook } from './channel-hooks.ts';
import { departure } from './endings.ts';
import type { Terminals } from './terminals.ts';

const PROTOCOL = 1;

type Call = { [Path in keyof Routes]: { path: Path } & Routes[Path]['request'] }[keyof Routes] & {
  key: string;
  link?: string;
};

function follow(attachment: Attachment, conversation: string | undefined): void {
  if (conversation !== undefined && CONVERSATION_ID.test(conversation)) attachment.moveTo(conversation);
}

async function receive(attachment: Attachment, report: Report): Promise<void> {
  if (report.type === 'conversation') follow(attachment, report.id);
  else if (report.type === 'ended') await attachment.end(departure(report.reason));
  else if (report.job === attachment.turn?.job) attachment.turn.hear(report);
}

/** Where attached terminals call. A request without an attachment's key learns nothing. */
export class TerminalEndpoint {
  constructor(private readonly terminals: Terminals) {}

  /** It is never closed, since the process ends with the service, and closing would remove a successor's socket. */
  async listen(): Promise<void> {
    const server = createServer((request, response) => {
      this.#answer(request, response).then(
        (answer) => response.end(JSON.stringify(answer)),
        (error: unknown) => response.writeHead(409).end(messageOf(error)),
      );
    });
    // Closing an idle connection would race with the terminal's next use of it.
    server.keepAliveTimeout = 0;
    await once(server.listen(this.terminals.socketPath), 'listening');
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<Routes[keyof Routes]['answer']> {
    const call = { ...((await json(request)) as object), path: request.url?.slice(1) } as Call;
    const attachment = this.terminals.all.find(({ record }) => record.key === call.key);
    if (!attachment) throw new Error('This terminal is not attached.');
    if (call.path === 'hook') return relayHook(attachment, call.input);
    if (call.path === 'hello') {
      if (call.protocol !== PROTOCOL) throw new Error('The plugin is of another release.');
      if (attachment.link) throw new Error('Another terminal holds this session.');
      follow(attachment, call.conversation);
      return { link: attachment.connect().id };
    }
    const { link, turn } = attachment;
    if (!link || link.id !== call.link) throw new Error('The link is closed.');
    switch (call.path) {
      case 'poll':
        response.once('close', () => response.writableEnded || link.close());
        return { commands: await link.poll() };
      case 'report':
        // The terminal submits a message only once its acceptance has been taken.
        if (call.reports.some((report) => report.type === 'accepted' && report.job !== turn?.job))
          throw new Error('The message was withdrawn.');
        for (const report of call.reports) await receive(attachment, report);
        return {};
      case 'ask':
        // A channel is told of the person's own dialogs too.
        return call.job === turn?.job && (!turn.plan.isChannel || (turn.isStarted && !turn.isSteered))
          ? turn.dialogs.ask(call)
          : { isOpen: false };
    }
  }
}
