// A user's program. It is type-checked against the installed package, and then run.
import { BridgeError, connect, type TurnResult } from 'claude-bridge';
import { startScriptedModel } from 'claude-bridge/testing';

const model = await startScriptedModel(['From the library.']);
const bridge = await connect({ env: { ...process.env, ...model.env } });
const result: TurnResult = await bridge.ask({ prompt: 'Hi', effort: 'low' });
// @ts-expect-error The types are not `any`.
const wrong: number = result.sessionId;
// @ts-expect-error Inputs are checked too.
const refusal: unknown = await bridge.ask({ promt: 'Hi' }).catch((error: unknown) => error);
console.log(result.text, typeof wrong, refusal instanceof BridgeError);
await bridge.close();
await model.close();
