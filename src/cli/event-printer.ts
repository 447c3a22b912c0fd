import type { BridgeEvent } from '../core/events.ts';
import { oneLine } from '../core/tools.ts';
import { describeRequest, dollars, printable } from '../core/wording.ts';
import { print, printJson } from './output.ts';

function detailOf(event: BridgeEvent, streamed: string): string | undefined {
  switch (event.type) {
    case 'session.started':
      return `${event.sessionId} in ${event.cwd}`;
    case 'message.sent':
      return event.text;
    case 'agent.progress':
      return event.notice ?? (event.changedFiles && `changed ${event.changedFiles.join(', ')}`) ?? event.activity;
    case 'agent.delta':
      return event.text;
    case 'tool.event':
      return event.phase === 'started'
        ? event.summary
        : `${event.tool} ${event.phase}: ${oneLine(event.output ?? '', 100)}`;
    case 'input.requested':
      return describeRequest(event.request);
    case 'input.resolved':
      return `${event.requestId}: ${event.decision ?? String(event.answer)}, by the ${event.by}`;
    case 'agent.reply':
      return event.json === undefined
        ? event.text === streamed
          ? '(the text above)'
          : event.text
        : JSON.stringify(event.json);
    case 'agent.done':
      return [event.status, dollars(event.costUsd ?? 0), event.error?.message].filter(Boolean).join(' · ');
    case 'session.ended':
      return event.reason;
  }
}

/** Prints a line for each event, with a message's deltas run together as its text. */
export async function printEvents(events: AsyncIterable<BridgeEvent>, asJson: boolean): Promise<void> {
  let streamed = '';
  let isMidText = false;
  const endText = (): void => {
    if (isMidText) print('');
    isMidText = false;
  };
  try {
    for await (const event of events) {
      const detail = asJson ? undefined : detailOf(event, streamed);
      const label = `${new Date(event.at).toTimeString().slice(0, 8)} ${event.type.padEnd(15)} `;
      // Indented, so that text cannot pass for an event of its own.
      const text = printable(detail ?? '').replaceAll('\n', `\n${' '.repeat(label.length)}`);
      if (asJson) printJson(event, 0);
      else if (event.type === 'agent.delta') {
        if (event.fresh) endText();
        process.stdout.write(isMidText ? text : label + text);
        streamed = event.fresh ? event.text : streamed + event.text;
        isMidText = true;
      } else if (detail !== undefined) {
        endText();
        print(label + text);
      }
      if (process.stdout.writableNeedDrain) await new Promise((resolve) => process.stdout.once('drain', resolve));
    }
  } finally {
    endText();
  }
}
