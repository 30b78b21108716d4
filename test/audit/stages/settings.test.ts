import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadSettings } from '../../../src/audit/stages/settings.ts';
import { makeProject } from '../../support/fixtures.ts';
import { SHARED } from '../../support/needs.ts';

const MANUAL = join(SHARED, 'reference/audit-configuration.txt');

function load(text: string) {
  return loadSettings(makeProject({ git: false, files: { 'stages.yaml': text } }).path('stages.yaml'));
}

test('lays a file over the defaults key by key, and the minor stages follow hunt', () => {
  const { stages, loops } = load(
    'defaults: {max_turns: 9}\nstages: {hunt: {model: vendor/small}, report: {model: own}}\nloops: {gapfill_iterations: 0}',
  );
  expect(stages.hunt).toEqual({
    model: 'vendor/small',
    provider: 'anthropic',
    runner: 'auto',
    concurrency: 50,
    tools: ['Read', 'Grep', 'Glob', 'Bash', 'Outline', 'FindCallers'],
    max_turns: 9,
    permission_mode: 'acceptEdits',
    repair_attempts: 1,
  });
  expect(stages).toMatchObject({
    recon: { max_turns: 60 },
    dedupe: { model: 'vendor/small' },
    report: { model: 'own' },
    trace: { model: 'claude-opus-4-7' },
  });
  expect(loops).toEqual({ gapfill_iterations: 0, feedback_iterations: 1 });
});

test("the minor stages take hunt's provider with its model, and a provider must fit its model and runner", () => {
  const { stages } = load('stages: {hunt: {provider: OpenAI, model: gpt-5.5}, report: {model: sonnet}}');
  expect(stages).toMatchObject({
    dedupe: { provider: 'openai', model: 'gpt-5.5' },
    report: { provider: 'anthropic' },
    validate: { provider: 'anthropic' },
  });
  expect(() => load('defaults: {provider: google}')).toThrow(/:1: recon has the provider google.*stages.recon.model/);
  expect(() => load('defaults: {runner: claude-code}\nstages: {hunt: {provider: local}}')).toThrow(
    /:2: hunt has the provider local, which the runner claude-code cannot use/,
  );
});

test.skipIf(!existsSync(MANUAL))(
  "the manual's sample loads as written, and gives the defaults less the newer tools (needs ../shared)",
  () => {
    expect(load(/^defaults:[^]*?(?=^Per-stage fields)/m.exec(readFileSync(MANUAL, 'utf8'))![0])).toEqual(
      load(`stages: {${['recon', 'hunt'].map((stage) => `${stage}: {tools: [Read, Grep, Glob, Bash]}`)}}`),
    );
  },
);

test.each([
  '\ufeffstages:\r\n\r\n  hunt:\r\n    tools: [Read]\r\n    concurrency: 3',
  'Stages:\n  HUNT:\n    Tools: read\n    concurrency: "3"\n  trace:\nloops:\n',
])('reads %j as people save it', (text) => {
  expect(load(text)).toEqual(load('stages: {hunt: {tools: [Read], concurrency: 3}}\n'));
});

test.each([
  ['defaults:\n  permission_mode: bypassPermissions', ':2: defaults.permission_mode must never be bypassPermissions'],
  ['stages:\n  hunt:\n    permission_mode: BYPASSPERMISSIONS', ':3: stages.hunt.permission_mode must never be'],
  ['stages:\n  hunt:\n    tools: [Read, Write]', ':3: stages.hunt.tools must be a list of Read, Grep, Glob, Bash'],
  ['stages:\n  hunt:\n    concurrency: 0', ':3: stages.hunt.concurrency must be a whole number from 1 to 256'],
  ['stages:\n  vaildate: {}', 'Did you mean stages.validate?'],
  ['loops:\n  gapfill_iterations: -1', ':2: loops.gapfill_iterations must be'],
  ['stages: [', 'stages.yaml:1: '],
  [`# ${'x'.repeat(1024 * 1024)}`, 'larger than the limit of 1 MB'],
])('refuses a wrong file by its place (%#)', (text, message) => {
  expect(() => load(text)).toThrow(message);
});

test.each([
  'claude-opus-4-7',
  'anthropic/Claude-Opus-4.7',
  'anthropic/claude-opus-4-7:nitro',
  'us.anthropic.claude-opus-4-7-20260101-v1:0',
  'claude-opus-4-7@20260101',
  'claude-opus-4-7[1m]',
  'opus',
])('refuses %s for hunt, as it is the model of validate', (model) => {
  expect(() => load(`stages:\n  hunt:\n    model: "${model}"`)).toThrow(/:3: hunt .* must use different models/);
});

test('takes two sizes of one open model as different', () => {
  expect(load('stages: {hunt: {model: "qwen3:8b"}, validate: {model: "qwen3:32b"}}').stages.hunt.model).toBe(
    'qwen3:8b',
  );
});
