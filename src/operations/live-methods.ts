import type { Handlers } from './handler.ts';

export interface LiveMethods {}

export const LIVE_HANDLERS: Handlers<LiveMethods> = {};
