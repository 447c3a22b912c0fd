import { type Command, InvalidArgumentError, Option } from 'commander';
import { isFinal } from '../core/events.ts';
import type { Environment } from '../core/settings.ts';
import { CATALOGUE, type CatalogueEntry, type Property } from '../operations/catalogue.ts';
import type { Connection } from '../operations/protocol.ts';
import type { TurnResult } from '../operations/turn-result.ts';
import { call } from '../service/calls.ts';
import { hyphenated, inputFrom } from './arguments.ts';
import { withService } from './client.ts';
import { EXIT, exitCodeOf, printJson } from './output.ts';
import { TurnDisplay } from './turn-display.ts';

function toNumber(text: string): number {
  const number = Number(text.replace(/^\$/, ''));
  if (text.trim() && Number.isFinite(number)) return number;
  throw new InvalidArgumentError('It must be a number, such as 2.5.');
}

function optionFor(name: string, { type, description, enum: words, anyOf }: Property): Option {
  const flag = `--${hyphenated(name)}`;
  const help = [description, words && `(${words.join(', ')})`].filter(Boolean).join(' ');
  if (type === 'boolean') return new Option(flag, help);
  if (type === 'number' || type === 'integer') return new Option(`${flag} <number>`, help).argParser(toNumber);
  const isList = type === 'array' || anyOf?.some((choice) => choice.type === 'array');
  return new Option(`${flag} ${isList ? '<values...>' : '<value>'}`, help);
}

/** Calls an operation and shows it as it goes. */
export async function runOperation(
  connection: Connection,
  name: string,
  input: Record<string, unknown>,
  asJson: boolean,
  signal: AbortSignal,
): Promise<Partial<TurnResult>> {
  const isTimed = input.waitSeconds !== undefined;
  // This process is the foreground turn's owner, so it stays through approvals unless it was told when to return.
  const waitThroughInput = !isTimed && name !== 'respond';
  const streamsText = process.stdout.isTTY && !asJson && input.schema === undefined && !input.background;
  const display = new TurnDisplay(connection, streamsText);
  const params = { name, input, audience: asJson ? undefined : 'person', waitThroughInput, detach: isTimed } as const;
  const answer = call<Partial<TurnResult>>(connection, params, {
    signal,
    onUpdate: (update) => display.update(update),
  });
  await display.finish((await answer.catch(() => undefined))?.view);
  const { output } = await answer;
  if (asJson) printJson(output);
  return output;
}

function addCommand(program: Command, entry: CatalogueEntry, env: Environment, literal: string[]): void {
  const { name, description, positional, inputSchema } = entry;
  const shown = positional.map((input) =>
    inputSchema.required?.includes(input) ? `<${hyphenated(input)}>` : `[${hyphenated(input)}]`,
  );
  const command = program
    .command(hyphenated(name))
    .helpGroup('Operations:')
    .summary(entry.title)
    .description(description)
    .usage(['[options]', ...shown].join(' '))
    .allowUnknownOption()
    .allowExcessArguments();
  for (const [input, property] of Object.entries(inputSchema.properties))
    command.addOption(optionFor(input, property).hideHelp(positional.includes(input)));
  command
    .option('--json', 'Print the whole result as JSON')
    .action(async ({ json, ...options }: Record<string, unknown>) => {
      const input = await inputFrom(entry, command.args, options, literal);
      const { error, status } = await withService(env, (connection, signal) =>
        runOperation(connection, name, input, json === true, signal),
      );
      if (error && name !== 'stop') process.exitCode = exitCodeOf(error.code);
      else if (status && !isFinal(status) && input.waitSeconds !== undefined && !input.background)
        process.exitCode = EXIT.unfinished;
    });
}

export function addOperationCommands(program: Command, env: Environment, args: string[]): void {
  const literal = args.includes('--') ? args.slice(args.indexOf('--') + 1) : [];
  for (const entry of CATALOGUE) addCommand(program, entry, env, literal);
}
