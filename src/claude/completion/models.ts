import { MODEL_NAME, normalizeModel } from '../../core/models.ts';
import type { Settings } from '../../core/settings.ts';

export const DEFAULT_MODEL = 'sonnet';

const CLAUDE_NAME = /^(?:haiku|sonnet|opus|fable)(?:\[1m\])?$|claude-(?!code)|^arn:/i;

/** Clients often have another provider's model built in, and routers put `anthropic/` before Claude's. */
export function modelFor(asked: string | undefined, { model = DEFAULT_MODEL, lockModel }: Settings): string {
  const name = normalizeModel((asked ?? '').replace(/^anthropic\//i, ''));
  return !lockModel && CLAUDE_NAME.test(name) && MODEL_NAME.test(name) ? name : model;
}

/** What a model's API accepts. It answers 400 to the rest. */
export interface Traits {
  sampling: boolean;
  thinkingBudget: boolean;
  adaptiveThinking: boolean;
  thinkingOff: boolean;
  outputSchema: boolean;
  effort: boolean;
}

/** An id with no version in it, such as an ARN, counts as the newest. */
export function traitsOf(modelId: string): Traits {
  const [, major, minor = '0'] = /claude-(?:[a-z]+-)?(\d{1,2})(?:[-.](\d)(?!\d))?/.exec(modelId) ?? [];
  const version = major ? Number(`${major}.${minor}`) : Infinity;
  return {
    sampling: version < 4.7,
    thinkingBudget: version < 4.7,
    adaptiveThinking: version >= 4.6,
    thinkingOff: version < 5,
    outputSchema: version >= 4.5,
    effort: version >= 4.6 || (version === 4.5 && modelId.includes('opus')),
  };
}
