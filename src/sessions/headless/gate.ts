import type { IdentifiedCall, Permission, ToolGate } from '../../claude/tool-callbacks.ts';
import type { AnswerSchema } from '../../core/answer-schema.ts';
import type { Grant } from '../../core/grant.ts';
import { ANSWER_TOOL, EDIT_TOOLS, SHELL_TOOLS, textArgument } from '../../core/tools.ts';
import { judge, type Verdict } from '../../core/verdict.ts';
import { listed } from '../../core/wording.ts';
import type { Profile } from '../../settings/profile.ts';
import { Git } from '../../workspace/git.ts';
import { irreplaceable } from '../../workspace/removals.ts';
import type { ChangeTracker } from '../../workspace/tracker.ts';
import type { ActiveTurn } from '../active-turn.ts';
import { approvalFor, permissionFrom, questionFor } from './requests.ts';

export interface GateOptions {
  turn: ActiveTurn;
  profile: Profile;
  grant: Grant;
  cwd: string;
  sandboxed: boolean;
  schema?: AnswerSchema;
  tracker?: ChangeTracker;
  /** Brings the cost up to date, and stops the turn if it is over its budget. */
  checkBudget(this: void): Promise<void>;
  /** The same before another request to the model, with the cap on replies. */
  checkLimits(this: void): Promise<void>;
}

const ANSWER_TRIES = 5;
const UNEXPLAINED = 'Claude Code wants approval for this edit.';
const STOPPED = 'The turn was stopped.';

/** One turn's say in its tool calls: the policy, approvals, the budget and the record of changes. */
export class Gate implements ToolGate {
  /** The model's last valid answer, or what was wrong with its last try. */
  answer?: { value: unknown } | { problems: string };
  readonly visited = new Set<string>();
  #wrongAnswers = 0;
  /** Why a command needs approval, from the check before it until Claude Code asks. */
  readonly #losses = new Map<string, string | undefined>();
  readonly #inBackground = new Set<string>();

  constructor(private readonly options: GateOptions) {}

  async before(call: IdentifiedCall, shellFolder: string): Promise<Verdict> {
    const { turn, schema, tracker, checkBudget } = this.options;
    // The answer is paid for, so it is taken whatever the budget says.
    if (schema && call.tool === ANSWER_TOOL) return this.#takeAnswer(schema, call);
    const [loss] = await Promise.all([this.#lossFrom(call, shellFolder), checkBudget()]);
    const verdict = this.#judge(call, loss);
    if (verdict.action === 'ask') this.#losses.set(call.id, loss);
    if (verdict.action === 'allow' && !turn.signal.aborted) await tracker?.before(call.id, call);
    return turn.signal.aborted ? { action: 'deny', reason: STOPPED } : verdict;
  }

  async permit(call: IdentifiedCall, doubt: string | undefined, withdrawn: AbortSignal): Promise<Permission> {
    const { turn, tracker, cwd, profile, grant } = this.options;
    const isQuestion = call.tool === 'AskUserQuestion';
    // Where edits are accepted, Claude Code asks about one only for a reason, even if the bridge cannot tell which.
    const unexplained = EDIT_TOOLS.includes(call.tool) && grant.mode === 'acceptEdits' ? UNEXPLAINED : undefined;
    const verdict = this.#judge(call, this.#losses.get(call.id) ?? doubt ?? unexplained);
    this.#losses.delete(call.id);
    if (verdict.action === 'deny') return { allowed: false, reason: verdict.reason };
    let permission: Permission = { allowed: true };
    if (isQuestion || verdict.action === 'ask') {
      // What the person edits while thinking it over is theirs.
      await tracker?.forget(call.id);
      const request =
        verdict.action === 'ask' && !isQuestion ? approvalFor(call, verdict.reason, cwd, profile) : questionFor(call);
      permission = permissionFrom(call, request, await turn.request(request, withdrawn));
    }
    if (permission.allowed && !turn.signal.aborted) await tracker?.before(call.id, call);
    return turn.signal.aborted ? { allowed: false, reason: STOPPED } : permission;
  }

  async after(id: string, inBackground: boolean): Promise<void> {
    if (inBackground) this.#inBackground.add(id);
    if (!this.#inBackground.has(id)) await this.options.tracker?.after(id);
  }

  backgroundEnded(id: string): void {
    if (this.#inBackground.delete(id))
      this.options.tracker?.after(id).catch((error: unknown) => this.options.turn.abort(error));
  }

  async mayContinue(): Promise<boolean> {
    if (this.answer && 'value' in this.answer) return false;
    if (this.#wrongAnswers >= ANSWER_TRIES) return false;
    await this.options.checkLimits();
    return !this.options.turn.signal.aborted;
  }

  async #lossFrom(call: IdentifiedCall, shellFolder: string): Promise<string | undefined> {
    const { turn, cwd, profile, grant } = this.options;
    const command = SHELL_TOOLS.includes(call.tool) ? textArgument(call, 'command') : undefined;
    if (!command || grant.mode !== 'acceptEdits') return undefined;
    const since = Date.parse(turn.session.state.createdAt);
    const lost = await irreplaceable(command, shellFolder, new Git(cwd, profile.env), since).catch(() => undefined);
    if (!lost) return 'The command removes files, and git cannot tell whether undo could restore them.';
    return lost.length > 0 ? `The command removes what undo cannot restore: ${listed(lost)}.` : undefined;
  }

  #judge(call: IdentifiedCall, doubt?: string): Verdict {
    const { turn, profile, grant, cwd, sandboxed } = this.options;
    const circumstances = {
      grant,
      cwd,
      sandboxed,
      autoApprove: profile.settings.autoApprove,
      allowed: turn.session.state.allowed,
    };
    return judge(call, circumstances, doubt);
  }

  #takeAnswer(schema: AnswerSchema, { input }: IdentifiedCall): Verdict {
    const value = schema.unwrap(input);
    const problems = schema.problems(value);
    if (problems !== undefined) this.#wrongAnswers++;
    this.answer = problems === undefined ? { value } : { problems };
    return problems === undefined
      ? { action: 'allow' }
      : { action: 'deny', reason: `The answer does not fit the schema: ${problems}` };
  }
}
