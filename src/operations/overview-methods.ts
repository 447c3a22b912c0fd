import type { Handlers } from './handler.ts';

export interface OverviewMethods {}

export const OVERVIEW_HANDLERS: Handlers<OverviewMethods> = {};
