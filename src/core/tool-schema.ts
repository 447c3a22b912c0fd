import { isObject, type JsonSchema } from './json.ts';

const SCHEMA_MAPS = new Set(['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions']);
const DATA_KEYWORDS = new Set(['const', 'enum', 'default', 'examples']);
const ARGUMENT_NAME = /^[\w.-]{1,64}$/;

/** The same schema in 2020-12, with references to the root and its parts moved to `rootRef`. */
function convert(node: unknown, rootRef: string): unknown {
  if (Array.isArray(node)) return node.map((item) => convert(item, rootRef));
  if (!isObject(node)) return node;
  const tupleKeywords: Record<string, string> = Array.isArray(node.items)
    ? { items: 'prefixItems', additionalItems: 'items' }
    : {};
  const entries = Object.entries(node).map(([keyword, value]) => {
    if (DATA_KEYWORDS.has(keyword)) return [keyword, value];
    if (keyword === '$ref') return [keyword, String(value).replace(/^#(?=$|\/(?!\$defs\/|definitions\/))/, rootRef)];
    if (SCHEMA_MAPS.has(keyword) && isObject(value)) {
      return [keyword, Object.fromEntries(Object.entries(value).map(([name, item]) => [name, convert(item, rootRef)]))];
    }
    return [Object.hasOwn(tupleKeywords, keyword) ? tupleKeywords[keyword] : keyword, convert(value, rootRef)];
  });
  return Object.fromEntries(entries);
}

/** The model's API takes a tool's input as a plain 2020-12 object with simple names. Any other root is wrapped as `{value}`. */
export function toolSchemaFor({ $id: _id, ...schema }: JsonSchema): { toolSchema: JsonSchema; wrapped: boolean } {
  const fits =
    schema.type === 'object' &&
    !['anyOf', 'oneOf', 'allOf', '$ref'].some((keyword) => keyword in schema) &&
    Object.keys(schema.properties ?? {}).every((name) => ARGUMENT_NAME.test(name));
  if (fits) return { toolSchema: convert(schema, '#') as JsonSchema, wrapped: false };
  const { $defs, definitions, ...value } = convert(schema, '#/properties/value') as JsonSchema;
  return {
    toolSchema: { type: 'object', properties: { value }, required: ['value'], $defs, definitions },
    wrapped: true,
  };
}
