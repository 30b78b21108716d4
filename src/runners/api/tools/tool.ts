import * as z from 'zod';
import type { JsonSchema } from '../../session.ts';

export interface ToolOutput {
  text: string;
  isError?: boolean;
  /** The whole lines of a file that `text` shows. */
  shown?: { path: string; from: number; to: number };
}

export interface Tool {
  name: string;
  description: string;
  parameters: JsonSchema;
  /** The message of whatever it throws goes to the model. */
  run(input: object): Promise<ToolOutput>;
}

/** Small models write numbers as text. */
export const count = z.coerce.number().int().min(0).optional();

/** Gives a function that makes the tool for one session, so that the schema is worked out once. */
export function defineTool<Shape extends z.ZodRawShape, Given>(
  about: { name: string; description: string; input: Shape },
  run: (input: z.output<z.ZodObject<Shape>>, given: Given) => Promise<ToolOutput> | ToolOutput,
): (given: Given) => Tool {
  const { name, description } = about;
  const schema = z.object(about.input);
  // Every request carries the schema, so it leaves out what tells a model nothing.
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(schema, {
    io: 'input',
    override: ({ jsonSchema }) => {
      delete jsonSchema.minimum;
      delete jsonSchema.maximum;
    },
  });
  return (given) => ({
    name,
    description,
    parameters,
    run: async (input) => {
      // OpenAI's models send null for an argument that they leave out.
      const parsed = schema.safeParse(Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null)));
      if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
      return run(parsed.data, given);
    },
  });
}

/** As many whole lines from the start as fit in `limit` characters. */
export function linesThatFit(lines: string[], limit: number): string[] {
  let size = 0;
  const end = lines.findIndex((line) => (size += line.length + 1) > limit);
  return end === -1 ? lines : lines.slice(0, end);
}
