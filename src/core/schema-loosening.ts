export { isObject, type JsonSchema } from './json.ts';
