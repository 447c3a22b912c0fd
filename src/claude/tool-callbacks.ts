import type { CanUseTool, HookInput, HookJSONOutput, Options } from '@anthropic-ai/claude-agent-sdk/core';
import { isObject } from '../core/json.ts';
import { NETWORK_ACCESS } from '../core/rules.ts';
import { ANSWER_TOOL, EDIT_TOOLS, SHELL_TOOLS, type ToolCall, WEB_TOOLS } from '../core/tools.ts';
import type { Verdict } from '../core/verdict.ts';

export type IdentifiedCall = ToolCall & { id: string };
export type Permission = { allowed: true; input?: Record<string, unknown> } | { allowed: false; reason: string };

/** How the turn that is using a process has its say in tool calls. */
export interface ToolGate {
  /** The folders that the shell has been in. */
  readonly visited: Set<string>;
  /** Before every call. `ask` makes Claude Code call `permit`; `allow` leaves its own checks in force. */
  before(call: IdentifiedCall, shellFolder: string): Promise<Verdict>;
  permit(call: IdentifiedCall, doubt: string | undefined, signal: AbortSignal): Promise<Permission>;
  /** The call has returned or was refused. It may be told twice. */
  after(id: string, inBackground: boolean): Promise<void>;
  /** A command that went on in the background is over. */
  backgroundEnded(id: string): void;
  /** Between a reply's tools and the next request to the model. False ends the turn. */
  mayContinue(): Promise<boolean>;
}

const NO_TURN = 'No turn is running.';
const HOOK_TIMEOUT_SECONDS = 600;

async function answerHook(gate: ToolGate | undefined, hook: HookInput): Promise<HookJSONOutput> {
  gate?.visited.add(hook.cwd);
  if (hook.hook_event_name === 'PostToolBatch') {
    for (const { tool_use_id: id } of hook.tool_calls) await gate?.after(id, false);
    return { continue: (await gate?.mayContinue()) ?? false };
  }
  if (!('tool_use_id' in hook)) return {};
  const call = { id: hook.tool_use_id, tool: hook.tool_name, input: isObject(hook.tool_input) ? hook.tool_input : {} };
  if (hook.hook_event_name !== 'PreToolUse') {
    await gate?.after(
      call.id,
      'tool_response' in hook && isObject(hook.tool_response) && 'backgroundTaskId' in hook.tool_response,
    );
    return {};
  }
  const verdict: Verdict = (await gate?.before(call, hook.cwd)) ?? { action: 'deny', reason: NO_TURN };
  // Claude Code asks about edits by itself, and its reason tells a sensitive file from an ordinary one.
  const isLeftToClaude =
    verdict.action === 'allow' ? call.tool !== ANSWER_TOOL : verdict.action === 'ask' && EDIT_TOOLS.includes(call.tool);
  if (isLeftToClaude) return {};
  return {
    hookSpecificOutput: {
      hookEventName: 'PreToolUse',
      permissionDecision: verdict.action,
      permissionDecisionReason: 'reason' in verdict ? verdict.reason : undefined,
    },
  };
}

/** Claude Code's reason for asking, unless it is one that the bridge's own policy already covers. */
function doubtOf(tool: string, context: Parameters<CanUseTool>[2]): string | undefined {
  const kind = (context as { decisionReasonType?: string }).decisionReasonType;
  const reason = context.decisionReason ?? 'Claude Code wants approval for this call.';
  if (context.matchedAskRule || kind === 'safetyCheck' || kind === 'rule' || kind === 'workingDir') return reason;
  if (EDIT_TOOLS.includes(tool)) return kind === undefined || kind === 'mode' ? undefined : reason;
  const isCovered = [...SHELL_TOOLS, ...WEB_TOOLS, NETWORK_ACCESS, 'Skill'].includes(tool) || tool.startsWith('mcp__');
  return isCovered ? undefined : reason;
}

export function toolCallbacks(currentGate: () => ToolGate | undefined): Pick<Options, 'hooks' | 'canUseTool'> {
  const matcher = { hooks: [(hook: HookInput) => answerHook(currentGate(), hook)], timeout: HOOK_TIMEOUT_SECONDS };
  const changing = { ...matcher, matcher: `^(?:${[...EDIT_TOOLS, ...SHELL_TOOLS, 'mcp__.*'].join('|')})$` };
  return {
    hooks: {
      // With `block`, no tool runs once the bridge is gone.
      PreToolUse: [{ ...matcher, onFailure: 'block' }],
      PostToolUse: [changing],
      PostToolUseFailure: [changing],
      PostToolBatch: [matcher],
    },
    async canUseTool(tool, input, context) {
      const call = { id: context.toolUseID, tool, input };
      const permission = await currentGate()?.permit(call, doubtOf(tool, context), context.signal);
      return permission?.allowed
        ? { behavior: 'allow', updatedInput: permission.input }
        : { behavior: 'deny', message: permission?.reason ?? NO_TURN };
    },
  };
}
