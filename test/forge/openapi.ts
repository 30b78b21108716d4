// GitHub's own description of its API, against which the stand-in checks every request and reply.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Ajv } from 'ajv';
import addFormats from 'ajv-formats';

const FILE = createRequire(import.meta.url).resolve('@octokit/openapi/generated/api.github.com.json');

export function loadDescription() {
  // OpenAPI 3.0 says `nullable` where JSON Schema has a null type.
  const spec = JSON.parse(readFileSync(FILE, 'utf8'), (_key, value) => {
    if (typeof value?.nullable !== 'boolean') return value;
    const { nullable, ...rest } = value;
    return nullable ? { anyOf: [{ type: 'null' }, rest] } : rest;
  });
  const ajv = new Ajv({
    strict: false,
    validateSchema: false,
    inlineRefs: false,
    logger: false,
    code: { optimize: false },
  });
  (addFormats as any)(ajv);
  for (const [name, schema] of Object.entries(spec.components.schemas)) ajv.addSchema(absolute(schema), `gh:${name}`);
  const resolve = (node) =>
    node?.$ref
      ? node.$ref
          .split('/')
          .slice(1)
          .reduce((at, key) => at[key], spec)
      : node;
  const compiled = new Map();
  const check = (what: string, schema, value) => {
    const validate = compiled.getOrInsertComputed(schema, () => ajv.compile(absolute(schema)));
    if (!validate(value)) throw new Error(`${what}: ${ajv.errorsText(validate.errors).slice(0, 600)}`);
  };

  /** Adds the required fields that the stand-in has no use for. */
  const fill = (node, value) => {
    const schema = resolve(node);
    const choices = schema?.anyOf ?? schema?.oneOf;
    if (schema === undefined || value === null) return value;
    if (choices) {
      const fitting = choices.find((each) => typeof value === (resolve(each).type ?? 'object'));
      return fill(fitting ?? (value === undefined ? choices[0] : choices.at(-1)), value);
    }
    if (schema.allOf) return schema.allOf.reduce((filled, each) => fill(each, filled), value);
    if (schema.type === 'array') return (value ?? []).map((item) => fill(schema.items, item));
    if (schema.type === 'object' || schema.properties) {
      const keys = new Set([...(schema.required ?? []), ...Object.keys(value ?? {})]);
      return Object.fromEntries([...keys].map((key) => [key, fill(schema.properties?.[key], value?.[key])]));
    }
    const text = { uri: 'http://example.invalid/', 'date-time': '2026-01-01T00:00:00Z' }[schema.format] ?? 'x';
    const blank = { null: null, string: text, boolean: false }[schema.type];
    return value ?? schema.enum?.[0] ?? (blank === undefined ? 0 : blank);
  };

  const operationOf = (route: string) => {
    const [method, path] = route.split(' ');
    const operation = spec.paths[path]?.[method.toLowerCase()];
    if (operation === undefined) throw new Error(`GitHub has no ${route}`);
    return operation;
  };
  return {
    checkRequest(route: string, query: URLSearchParams, body) {
      const { parameters = [], requestBody } = operationOf(route);
      for (const [name, value] of query) {
        const schema = parameters.map(resolve).find((each) => each.in === 'query' && each.name === name)?.schema;
        if (schema === undefined) throw new Error(`${route} has no parameter ${name}`);
        check(`${route} ${name}`, schema, schema.type === 'integer' ? Number(value) : value);
      }
      const schema = resolve(requestBody)?.content['application/json'].schema;
      if (schema === undefined && body === undefined) return;
      check(route, schema, body);
      const unknown = Object.keys(body).find((key) => schema.properties && !(key in schema.properties));
      if (unknown) throw new Error(`${route} has no field ${unknown}`);
    },
    /** The whole reply, of which `data` gives the part that matters. */
    reply(route: string, status: number, data) {
      const response = resolve(operationOf(route).responses[status]);
      if (response === undefined) throw new Error(`${route} never answers ${status}`);
      const schema = response.content?.['application/json']?.schema;
      const whole = schema && fill(schema, JSON.parse(JSON.stringify(data)));
      if (schema) check(`The reply to ${route}`, schema, whole);
      return whole;
    },
  };
}

function absolute(schema) {
  return JSON.parse(JSON.stringify(schema).replaceAll('#/components/schemas/', 'gh:'));
}
