// Claude Code checks a schema with a strict draft-07 validator and exits on any keyword it does not know, while the
// model's API wants 2020-12. So it gets a looser schema in the keywords that both share, with the rest told in
// descriptions. The caller's own schema still decides whether an answer is valid.

export type JsonSchema = Record<string, unknown>;

const KEPT = new Set(
  `type enum const title description default examples required pattern format minLength maxLength minimum maximum
   exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems uniqueItems minProperties maxProperties`.split(/\s+/),
);
const SCHEMA_MAPS = new Set(['properties', 'patternProperties', '$defs', 'definitions']);
const SCHEMA_VALUES = new Set(['items', 'additionalProperties', 'propertyNames', 'contains', 'anyOf', 'allOf']);
const UNTOLD = new Set(['$schema', '$id', '$anchor', '$comment', 'discriminator']);
const DEFINITION_REF = /^#\/(?:\$defs|definitions)\/[^/]+$/;

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function loosen(node: unknown, rootRef: string): unknown {
  if (Array.isArray(node)) return node.map((item) => loosen(item, rootRef));
  if (!isObject(node)) return node;
  const isTuple = Array.isArray(node.prefixItems ?? node.items);
  const loose: JsonSchema = {};
  const told: JsonSchema = {};
  for (const [keyword, value] of Object.entries(node)) {
    if (KEPT.has(keyword)) loose[keyword] = value;
    else if (SCHEMA_MAPS.has(keyword) && isObject(value)) {
      loose[keyword] = Object.fromEntries(Object.entries(value).map(([name, item]) => [name, loosen(item, rootRef)]));
    } else if (SCHEMA_VALUES.has(keyword) && !(isTuple && keyword === 'items')) loose[keyword] = loosen(value, rootRef);
    // Two loosened branches may both match, which `oneOf` would refuse.
    else if (keyword === 'oneOf' && !node.anyOf) loose.anyOf = loosen(value, rootRef);
    else if (keyword === '$ref' && value === '#') loose.$ref = rootRef;
    else if (keyword === '$ref' && DEFINITION_REF.test(String(value))) loose.$ref = value;
    else if (!UNTOLD.has(keyword)) told[keyword] = value;
  }
  if (node.nullable === true && loose.type) loose.type = [...new Set([loose.type, 'null'].flat())];
  if (Object.keys(told).length > 0) {
    loose.description = [node.description, `Must also satisfy: ${JSON.stringify(told)}`].filter(Boolean).join(' ');
  }
  return loose;
}

/** A tool's input must be a plain object, so any other root is wrapped as `{value}`. */
export function loosenSchema(schema: JsonSchema): { toolSchema: JsonSchema; wrapped: boolean } {
  const isPlainObject = schema.type === 'object' && !['anyOf', 'oneOf', 'allOf', '$ref'].some((key) => key in schema);
  if (isPlainObject) return { toolSchema: loosen(schema, '#') as JsonSchema, wrapped: false };
  const { $defs, definitions, ...value } = loosen(schema, '#/properties/value') as JsonSchema;
  return {
    toolSchema: { type: 'object', properties: { value }, required: ['value'], $defs, definitions },
    wrapped: true,
  };
}
