import * as z from 'zod';
import { choice, field, integer, readList, scalar, splitOnCommas } from '../../config/fields.ts';
import { CLAUDE_PROVIDER, providerName } from '../../config/providers.ts';
import { readYamlFile, type YamlFile } from '../../config/yaml-file.ts';
import { UsageError } from '../../support/errors.ts';
import { packagePath } from '../../support/package-files.ts';
import { type Stage, STAGES } from '../report/report.ts';

const READING_TOOLS = ['Read', 'Grep', 'Glob', 'Bash', 'Outline', 'FindCallers'] as const;
const RUNNERS = ['auto', 'api', 'claude-code'] as const;
const PERMISSION_MODES = ['acceptEdits', 'default', 'dontAsk', 'plan'] as const;
const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
export const MOST_AGENTS = 256;

export const stageSettings = z.object({
  model: z.string(),
  provider: z.string().default(CLAUDE_PROVIDER),
  runner: z.enum(RUNNERS).default('auto'),
  concurrency: z.int(),
  tools: z.array(z.string()),
  max_turns: z.int(),
  permission_mode: z.enum(PERMISSION_MODES),
  repair_attempts: z.int(),
  effort: z.enum(EFFORTS).optional(),
});
export type StageSettings = z.infer<typeof stageSettings>;

export const settingsSchema = z.object({
  stages: z.record(z.enum(STAGES), stageSettings),
  loops: z.object({ gapfill_iterations: z.int(), feedback_iterations: z.int() }),
});
export type Settings = z.infer<typeof settingsSchema>;

const notBypass = z.unknown().refine((mode) => String(mode).trim().toLowerCase() !== 'bypasspermissions', {
  error: 'must never be bypassPermissions, as the audited code is untrusted. Use acceptEdits.',
});
const defaultsInFile = z.object({
  provider: providerName,
  runner: choice(RUNNERS),
  max_turns: integer(1),
  permission_mode: notBypass.pipe(choice(PERMISSION_MODES)),
  repair_attempts: integer(0),
  effort: choice(EFFORTS),
});
const stageInFile = defaultsInFile.extend({
  model: scalar('a model name, such as claude-opus-4-7, opus or sonnet', (name) =>
    /^[^\s-]\S*$/.test(name) ? name : undefined,
  ),
  concurrency: integer(1, MOST_AGENTS),
  tools: field(`a list of ${READING_TOOLS.join(', ')} (an audit only reads)`, (input) => {
    const tools = readList(input, splitOnCommas)?.map((name) => choice(READING_TOOLS).safeParse(name).data);
    return tools?.every((tool) => tool !== undefined) ? tools : undefined;
  }),
});
const fileSchema = z.object({
  defaults: defaultsInFile.partial().optional(),
  stages: z.partialRecord(z.enum(STAGES), stageInFile.partial()).optional(),
  loops: z
    .object({ gapfill_iterations: integer(0), feedback_iterations: integer(0) })
    .partial()
    .optional(),
});
type StagesFile = YamlFile<z.infer<typeof fileSchema>>;

/** The package's stages file, with the user's laid over it key by key. */
export function loadSettings(path?: string): Settings {
  const shipped = readStagesFile(packagePath('config/stages.yaml'));
  const own = path === undefined ? shipped : readStagesFile(path);
  const written = (stage: Stage): Partial<StageSettings> => ({
    ...shipped.value.defaults,
    ...own.value.defaults,
    ...shipped.value.stages?.[stage],
    ...own.value.stages?.[stage],
  });
  // A stage without a model of its own takes hunt's, and so must take its provider.
  const withModel = (stage: Stage): Partial<StageSettings> => {
    const { model, provider } = written('hunt');
    const borrowed = { model, provider: own.value.stages?.[stage]?.provider ?? provider };
    return { ...written(stage), ...(written(stage).model === undefined && borrowed) };
  };
  const settings = settingsSchema.parse({
    stages: Object.fromEntries(STAGES.map((stage) => [stage, withModel(stage)])),
    loops: { ...shipped.value.loops, ...own.value.loops },
  });
  for (const stage of STAGES) refuseMismatch(stage, settings.stages[stage], own);
  const { hunt, validate } = settings.stages;
  if (isSameModel(hunt.model, validate.model)) {
    const key = own.written.has('stages.validate.model') ? 'stages.validate.model' : 'stages.hunt.model';
    throw new UsageError(
      `${own.placeOf(key)}: hunt (${hunt.model}) and validate (${validate.model}) must use different models, ` +
        'or a finding is checked by the model that made it. Change one, or set ANTHROPIC_MODEL to force one model.',
    );
  }
  return settings;
}

/** What this machine and login make of a stage's settings. */
export function effectiveSettings(
  settings: StageSettings,
  { forcedModel, bash }: { forcedModel?: string; bash: boolean },
): StageSettings {
  const tools = [...new Set(settings.tools)].filter((tool) => bash || tool !== 'Bash');
  const model = settings.provider === CLAUDE_PROVIDER ? (forcedModel ?? settings.model) : settings.model;
  return { ...settings, model, tools };
}

function refuseMismatch(stage: Stage, { provider, runner, model }: StageSettings, file: StagesFile): void {
  const key = file.written.has(`stages.${stage}.provider`) ? `stages.${stage}.provider` : 'defaults.provider';
  const subject = `${file.placeOf(key)}: ${stage} has the provider ${provider}`;
  if (provider !== CLAUDE_PROVIDER && runner === 'claude-code') {
    throw new UsageError(`${subject}, which the runner claude-code cannot use. Set stages.${stage}.runner to auto.`);
  }
  if (/^(openai|google)$/.test(provider) && /^(claude-|opus$|sonnet$|haiku$)/i.test(model)) {
    throw new UsageError(`${subject}, which does not serve ${model}. Set stages.${stage}.model.`);
  }
}

function readStagesFile(path: string): StagesFile {
  const file = readYamlFile(path, fileSchema, 'stages file');
  if (file === undefined) throw new UsageError(`--config: there is no stages file ${path}.`);
  return file;
}

/** An alias such as `opus` may stand for any model of its family. */
function isSameModel(first: string, second: string): boolean {
  const [a, b] = [bareName(first), bareName(second)];
  return a === b || a.startsWith(`claude-${b}-`) || b.startsWith(`claude-${a}-`);
}

/** Without what gateways and clouds put around a name: a vendor, a region, a date, a variant. */
function bareName(model: string): string {
  return model
    .toLowerCase()
    .replace(/^.*(\/|anthropic\.)/, '')
    .replace(/^(claude-.*?):.*$/, '$1')
    .replace(/\[.*\]$/, '')
    .replace(/([-@]\d{8}|-latest)?(-v\d+)?$/, '')
    .replaceAll('.', '-');
}
