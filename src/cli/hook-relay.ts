import { json } from 'node:stream/consumers';
import { callService, readInvitation } from '../live/channel-client.ts';

const TIMEOUT_MS = 2000;

/** Passes a hook's input to the service. Whatever goes wrong, the person's terminal shows nothing. */
export async function relayHookInput(invitationPath: string): Promise<void> {
  try {
    const input = (await json(process.stdin)) as Record<string, unknown>;
    const invitation = readInvitation(invitationPath);
    const output = invitation && (await callService(invitation, 'hook', { input }, AbortSignal.timeout(TIMEOUT_MS)));
    if (output && Object.keys(output).length > 0) process.stdout.write(JSON.stringify(output));
  } catch {
    // The turn goes on without this event.
  }
}
