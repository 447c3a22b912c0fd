import { createContext, Script } from 'node:vm';
import { Ajv, type Options } from 'ajv';
import formats from 'ajv-formats';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { BridgeError, messageOf } from './errors.ts';
import { parseJsonText } from './json-text.ts';
import { isObject, type JsonSchema } from './json.ts';
import { respeller } from './schema-spelling.ts';
import { toolSchemaFor } from './tool-schema.ts';

export const MAX_SCHEMA_BYTES = 500_000;
const VALIDATION_LIMIT_MS = 1000;
const OPTIONS: Options = { strict: false, logger: false, allErrors: true };

/** The shape that a caller wants an answer in. */
export interface AnswerSchema {
  /** What Claude Code is given. */
  toolSchema: JsonSchema;
  /** The caller's value inside what the model passed to the tool. */
  unwrap(toolInput: unknown): unknown;
  /** What is wrong with a value, if anything. */
  problems(value: unknown): string | undefined;
}

function invalid(why: string): BridgeError {
  const hint =
    'Pass a JSON Schema (draft-07 or 2020-12), such as {"type":"object","properties":{"ok":{"type":"boolean"}}}.';
  return new BridgeError('invalid_schema', `The schema ${why}`, hint);
}

function readSchema(given: string | JsonSchema): JsonSchema {
  const bytes = Buffer.byteLength(typeof given === 'string' ? given : JSON.stringify(given));
  if (bytes > MAX_SCHEMA_BYTES) throw invalid(`has ${bytes} bytes; the limit is ${MAX_SCHEMA_BYTES}.`);
  const schema = typeof given === 'string' ? parseJsonText(given, (why) => invalid(`is not JSON: ${why}.`)) : given;
  if (!isObject(schema)) throw invalid('must be a JSON object.');
  // The dialect is told by what the schema fits, since `$schema` is often missing or mistyped.
  const { $schema: _dialect, $async: _async, ...rest } = schema;
  return rest;
}

export class SchemaCompiler {
  // These two only check schemas. An Ajv instance keeps all that it compiles, so each schema gets its own.
  readonly #current = new Ajv2020(OPTIONS);
  readonly #draft7 = new Ajv(OPTIONS);
  readonly #timed = { script: new Script('validate()'), context: createContext({}) };

  compile(given: string | JsonSchema): AnswerSchema {
    const schema = readSchema(given);
    try {
      return this.#compile(schema);
    } catch (error) {
      throw invalid(`is not valid: ${messageOf(error)}.`);
    }
  }

  #compile(schema: JsonSchema): AnswerSchema {
    const isCurrent = this.#current.validateSchema(schema);
    if (!isCurrent && !this.#draft7.validateSchema(schema)) {
      throw new Error(this.#current.errorsText(this.#current.errors?.slice(0, 3), { dataVar: 'schema' }));
    }
    const options = { ...OPTIONS, meta: false, validateSchema: false, inlineRefs: false, code: { optimize: false } };
    const ajv = isCurrent ? new Ajv2020(options) : new Ajv(options);
    formats.default(ajv);
    const validate = ajv.compile(schema);
    const { toolSchema, wrapped } = toolSchemaFor(schema);
    const problems = (value: unknown): string | undefined => {
      const { script, context } = this.#timed;
      context.validate = (): unknown => validate(value);
      try {
        // A caller's `pattern` can backtrack for ever, and the service is shared.
        if (script.runInContext(context, { timeout: VALIDATION_LIMIT_MS })) return undefined;
        return ajv.errorsText(validate.errors?.slice(0, 10), { dataVar: 'answer' });
      } catch (error) {
        return `the schema could not be applied (${messageOf(error)})`;
      } finally {
        context.validate = undefined;
      }
    };
    const respell = respeller(schema, (value) => problems(value) === undefined);
    return {
      toolSchema,
      unwrap: (toolInput) => respell(wrapped && isObject(toolInput) ? toolInput.value : toolInput),
      problems,
    };
  }
}
