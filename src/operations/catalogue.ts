// The operations as plain data. The build puts this module's value in its place, so thin clients load neither zod nor the core.
import { z } from 'zod';
import type { OperationName } from '../core/tools.ts';
import type { Effect } from './definition.ts';
import { OPERATIONS } from './registry.ts';

export interface Property {
  type?: string;
  description?: string;
  enum?: string[];
  anyOf?: Property[];
  items?: Property;
}

export interface ObjectSchema {
  type: 'object';
  properties: Record<string, Property>;
  required?: string[];
  [keyword: string]: unknown;
}

export interface CatalogueEntry {
  name: OperationName;
  /** The library's name for it. */
  method: string;
  title: string;
  description: string;
  positional: readonly string[];
  effect: Effect;
  inputSchema: ObjectSchema;
  outputSchema: ObjectSchema;
}

/** Hosts drop bounds anyway, and some add arguments of their own, which a closed object would make them refuse. */
const LEFT_OUT = new Set(['$schema', 'additionalProperties', 'propertyNames', 'maximum', 'maxLength', 'maxItems']);

function toSchema(type: z.ZodObject): ObjectSchema {
  return JSON.parse(
    JSON.stringify(z.toJSONSchema(type), (key, value: unknown) => (LEFT_OUT.has(key) ? undefined : value)),
  ) as ObjectSchema;
}

export const CATALOGUE: CatalogueEntry[] = Object.entries(OPERATIONS).map(([method, operation]) => {
  const { name, title, description, positional, effect, input, output } = operation;
  return {
    name,
    method,
    title,
    description,
    positional,
    effect,
    inputSchema: toSchema(input),
    outputSchema: toSchema(output),
  };
});
