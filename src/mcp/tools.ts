import type { Tool, ToolAnnotations } from '@modelcontextprotocol/server';
import type { Settings } from '../core/settings.ts';
import { canChangeFiles, hasAny, SHELL_TOOLS, WEB_TOOLS } from '../core/tools.ts';
import { CATALOGUE, type CatalogueEntry } from '../operations/catalogue.ts';
import type { Effect } from '../operations/definition.ts';

/** The hints follow what the person has granted, not what a tool does by default. */
function annotationsOf(effect: Effect, settings: Settings): ToolAnnotations {
  if (effect === 'reads') return { readOnlyHint: true, idempotentHint: true, openWorldHint: false };
  if (effect === 'stops')
    return { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: false };
  if (effect === 'writes') return { readOnlyHint: false, destructiveHint: true, openWorldHint: false };
  const sets = effect.grants
    .filter((tool) => settings.tools.includes(tool) && !(tool === 'delegate' && settings.permissionMode === 'plan'))
    .map((tool) => ({ tools: settings.perTool[tool].tools, hasServers: tool === 'delegate' }));
  const writes = sets.some(({ tools, hasServers }) => hasServers || canChangeFiles(tools));
  const reachesOut = sets.some(({ tools, hasServers }) => hasServers || hasAny(tools, [...WEB_TOOLS, ...SHELL_TOOLS]));
  return { readOnlyHint: !writes, destructiveHint: writes, openWorldHint: reachesOut };
}

function toolOf(
  { name, title, description, effect, inputSchema, outputSchema }: CatalogueEntry,
  settings: Settings,
): Tool {
  return {
    name,
    title,
    description,
    inputSchema: inputSchema as Tool['inputSchema'],
    // A refused call has only `error`, and clients check that against the schema too.
    outputSchema: {
      type: 'object',
      properties: { error: { type: 'object' }, ...outputSchema.properties },
    } as Tool['outputSchema'],
    annotations: { title, ...annotationsOf(effect, settings) },
  };
}

/** The operations and the inputs that a caller is offered. */
export function offeredOperations({ tools, lockModel }: Settings): CatalogueEntry[] {
  return CATALOGUE.filter(({ name }) => tools.includes(name)).map((entry) => {
    const offered = Object.entries(entry.inputSchema.properties).filter(([input]) => input !== 'model' || !lockModel);
    return { ...entry, inputSchema: { ...entry.inputSchema, properties: Object.fromEntries(offered) } };
  });
}

export function listTools(settings: Settings): Tool[] {
  return offeredOperations(settings).map((entry) => toolOf(entry, settings));
}
