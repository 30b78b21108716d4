import type * as z from 'zod';

type Definition = z.core.$ZodTypes['_zod']['def'];

/** What a schema describes beneath its defaults and transforms. */
function definitionOf(schema: z.core.$ZodType): Definition {
  const definition = (schema as z.core.$ZodTypes)._zod.def;
  if ('innerType' in definition) return definitionOf(definition.innerType);
  if (definition.type !== 'pipe') return definition;
  const input = definitionOf(definition.in);
  return input.type === 'transform' ? definitionOf(definition.out) : input;
}

/** The keys that a mapping may have, each with its schema. Undefined for any other schema. */
export function keysOf(schema: z.core.$ZodType): Map<string, z.core.$ZodType> | undefined {
  const definition = definitionOf(schema);
  if (definition.type === 'object') return new Map(Object.entries(definition.shape));
  if (definition.type !== 'record') return undefined;
  const names = definition.keyType._zod.values;
  return names && new Map([...names].map((name) => [String(name), definition.valueType]));
}

/** The schema of every value in nested mappings, by its dotted key. */
export function leavesOf(schema: z.core.$ZodType, key = ''): [key: string, schema: z.core.$ZodType][] {
  const keys = keysOf(schema);
  if (!keys) return [[key, schema]];
  return [...keys].flatMap(([name, child]) => leavesOf(child, key === '' ? name : `${key}.${name}`));
}
