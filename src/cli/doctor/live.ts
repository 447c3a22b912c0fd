// One tiny real call for each way in which the bridge drives Claude Code.
import { BridgeError } from '../../core/errors.ts';
import { dollars } from '../../core/wording.ts';
import type { Connection } from '../../operations/protocol.ts';
import type { TurnResult } from '../../operations/turn-result.ts';
import { call } from '../../service/calls.ts';
import { failure, type Finding } from './finding.ts';

const TIMEOUT_SECONDS = 90;
const PROMPT = 'This is a connection test. Reply with the one word OK, and use no tools.';
const SCHEMA = { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] };

type Answer = Pick<TurnResult, 'model' | 'costUsd'>;

export async function checkLive(connection: Connection, signal: AbortSignal): Promise<Finding[]> {
  async function turn(name: string, input: object): Promise<Answer> {
    const params = { name, input: { ...input, ephemeral: true, maxBudgetUsd: 1, timeoutSeconds: TIMEOUT_SECONDS } };
    const { output } = await call<TurnResult>(connection, params, { signal });
    if (output.error) throw BridgeError.from(output.error);
    return output;
  }

  async function complete(): Promise<Answer> {
    const patience = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
    const params = { messages: [{ role: 'user' as const, content: [{ type: 'text', text: PROMPT }] }], maxTokens: 64 };
    try {
      return await connection.request('complete', params, { signal: AbortSignal.any([signal, patience]) });
    } catch (error) {
      if (!patience.aborted) throw error;
      throw new BridgeError('timeout', `No answer came in ${TIMEOUT_SECONDS} seconds.`, 'Check the network and proxy.');
    }
  }

  const calls = {
    'Live question': () => turn('ask', { prompt: PROMPT }),
    'Live JSON': () => turn('ask_json', { prompt: 'This is a connection test. Set ok to true.', schema: SCHEMA }),
    'Live completion': complete,
  };
  const findings: Finding[] = [];
  for (const [check, make] of Object.entries(calls)) {
    const started = performance.now();
    try {
      const { model, costUsd } = await make();
      const seconds = ((performance.now() - started) / 1000).toFixed(1);
      findings.push({ check, status: 'ok', detail: `${model} answered in ${seconds} s, for ${dollars(costUsd)}` });
    } catch (error) {
      signal.throwIfAborted();
      findings.push(failure(check, error));
    }
  }
  return findings;
}
