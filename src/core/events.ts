import type { ErrorInfo } from './errors.ts';
import type { Grant } from './grant.ts';
import type { Effort } from './models.ts';

/** The version of the stored log. Raise it, with a migration, when an old event would be misread. */
export const LOG_FORMAT = 1;

export const FINAL_STATUSES = ['completed', 'failed', 'cancelled', 'interrupted'] as const;
export const STATUSES = ['queued', 'running', 'needs_input', ...FINAL_STATUSES] as const;
export const DECISIONS = ['allow', 'allow_for_session', 'deny'] as const;

export type Status = (typeof STATUSES)[number];
export type FinalStatus = (typeof FINAL_STATUSES)[number];
export type Decision = (typeof DECISIONS)[number];

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
}

export interface Source {
  title: string;
  url: string;
}

export interface Todo {
  text: string;
  status: string;
}

export interface Approval {
  kind: 'approval';
  tool: string;
  /** One line that says what is asked. */
  summary: string;
  reason: string;
  command?: string;
  path?: string;
  diff?: string;
  /** The tool's arguments, where neither a command nor a diff shows them. */
  input?: Record<string, unknown>;
  /** What `allow_for_session` would cover. */
  scope: string;
}

export interface Question {
  kind: 'question';
  summary: string;
  questions: { question: string; options: { label: string; description?: string }[]; multiSelect?: boolean }[];
}

export type InputRequest = (Approval | Question) & { requestId: string };

export interface InputAnswer {
  decision?: Decision;
  /** One answer, or one for each question in order. */
  answer?: string | string[];
  by: 'person' | 'caller' | 'bridge';
}

/** Where Claude Code keeps the conversation: its session id, and the last message of a finished turn. */
export interface Conversation {
  id: string;
  lastMessage?: string;
}

export interface SessionStarted {
  type: 'session.started';
  format: number;
  kind: 'headless' | 'live';
  name: string;
  /** The person's folder, also when the work happens in a worktree. */
  cwd: string;
  grant: Grant;
  model: string;
  effort?: Effort;
  /** Set where the client that began the session asked for less than the settings file does. */
  retentionDays?: number;
  forkOf?: { sessionId: string; turns: number; conversation?: Conversation };
}

/** Any of the things that can change while a turn runs. */
export interface Progress {
  /** The turn left the queue. */
  started?: true;
  activity?: string;
  notice?: string;
  model?: string;
  /** The turn's cost so far. */
  costUsd?: number;
  todos?: Todo[];
  /** Files to add to the turn's list. */
  changedFiles?: string[];
  conversation?: Conversation;
}

export interface ToolEvent {
  type: 'tool.event';
  phase: 'started' | 'finished' | 'failed';
  toolUseId: string;
  tool: string;
  summary: string;
  /** The start of what the tool returned. */
  output?: string;
  subagent?: boolean;
}

export interface Outcome {
  status: FinalStatus;
  error?: ErrorInfo;
  usage?: Usage;
  costUsd?: number;
  /** The final list: a file that was changed and then changed back is no longer on it. */
  changedFiles?: string[];
}

export type TurnEventBody =
  | { type: 'message.sent'; text: string; files?: string[]; background?: boolean }
  | ({ type: 'agent.progress' } & Progress)
  /** `fresh` starts a new message: the text so far is replaced, not extended. */
  | { type: 'agent.delta'; text: string; fresh?: true }
  | ToolEvent
  | { type: 'input.requested'; request: InputRequest }
  | ({ type: 'input.resolved'; requestId: string } & InputAnswer)
  | { type: 'agent.reply'; text: string; json?: unknown; sources?: Source[] }
  | ({ type: 'agent.done' } & Outcome);

/** The `turn` of a notice about the session itself, such as a `/clear` in a live session's terminal. Turns count from 1. */
export const NO_TURN = 0;

export type EventBody = SessionStarted | (TurnEventBody & { turn: number }) | { type: 'session.ended'; reason: string };

/** Something that happened in a session. `seq` counts from 1 without gaps; `at` is an ISO 8601 time. */
export type BridgeEvent = { seq: number; at: string; sessionId: string } & EventBody;

export function isFinal(status: Status): status is FinalStatus {
  return (FINAL_STATUSES as readonly Status[]).includes(status);
}
