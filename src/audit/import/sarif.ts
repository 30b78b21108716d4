// Reads the results of a scanner's SARIF 2.1.0 file. All text in it is data.
import { unescape } from 'node:querystring';
import * as z from 'zod';
import { messageOf, UsageError } from '../../support/errors.ts';
import { readUserFile } from '../../support/files.ts';
import { clip, oneLine, plainText } from '../../support/text.ts';
import { NO_CWE } from '../fingerprint.ts';
import type { Severity } from '../report/report.ts';

const LARGEST_FILE_MB = 100;
/** Each result costs a session of Validate. */
const MOST_RESULTS = 5000;
const LONGEST_TEXT = 3000;

/** What tools put where they withhold the code. */
const NO_SNIPPET = /^(requires login|redacted)?$/i;
const LEVELS: Record<string, Severity> = { error: 'high', warning: 'medium', note: 'low', none: 'informational' };

/** A detail that a tool gets wrong is no reason to refuse its results. */
const detail = <T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> => schema.optional().catch(undefined);
const text = detail(z.string());
const number = detail(z.int());
/** A line that cannot be read is refused, as the claim would be about other code. */
const line = z.coerce.number().int().nullish();
const message = z.object({ text, markdown: text, id: text, arguments: detail(z.array(z.string())) });
const properties = detail(z.record(z.string(), z.unknown()));
const artifactLocation = z.object({ uri: text, uriBaseId: text, index: number });
const reference = z.object({ id: text, index: number, toolComponent: detail(z.object({ name: text })) });

const ruleSchema = z.object({
  id: text,
  shortDescription: detail(message),
  fullDescription: detail(message),
  messageStrings: detail(z.record(z.string(), message)),
  defaultConfiguration: detail(z.object({ level: text })),
  relationships: detail(z.array(z.object({ target: reference }))),
  properties,
});
const physicalLocation = z.object({
  artifactLocation: detail(artifactLocation),
  region: z.object({ startLine: line, endLine: line, snippet: detail(message) }).nullish(),
});
const resultSchema = z.object({
  ruleId: text,
  ruleIndex: number,
  rule: detail(reference),
  kind: text,
  level: text,
  baselineState: text,
  message,
  locations: z.array(z.object({ physicalLocation: physicalLocation.nullish() })).nullish(),
  taxa: detail(z.array(reference)),
  properties,
});
const component = z.object({ name: z.string(), rules: detail(z.array(ruleSchema)) });
const runSchema = z.object({
  tool: z.object({ driver: component, extensions: detail(z.array(component)) }),
  invocations: detail(z.array(z.object({ executionSuccessful: detail(z.boolean()) }))),
  originalUriBaseIds: detail(z.record(z.string(), artifactLocation)),
  artifacts: detail(z.array(z.object({ location: detail(artifactLocation) }))),
  results: z.array(resultSchema),
});
const logSchema = z.object({ version: z.literal('2.1.0'), runs: z.array(runSchema).min(1) });

type SarifRun = z.infer<typeof runSchema>;
type SarifResult = z.infer<typeof resultSchema>;
type SarifRule = z.infer<typeof ruleSchema>;

export interface ScannerResult {
  tool: string;
  title: string;
  description: string;
  cwe: string;
  severity: Severity;
  /** As the scanner saw it, so perhaps absolute and on another machine. Empty if it names none. */
  path: string;
  line_start: number;
  line_end: number;
  snippet?: string;
}

export interface ScannerFile {
  path: string;
  results: ScannerResult[];
}

export function readSarif(path: string): ScannerFile {
  const refuse = (problem: string): UsageError => new UsageError(`--import ${path}: ${problem}.`);
  const content = readUserFile(path, 'SARIF file', LARGEST_FILE_MB);
  if (content === undefined) throw refuse('there is no such file');
  let json: unknown;
  try {
    json = JSON.parse(content);
  } catch (error) {
    throw refuse(`it is not JSON (${oneLine(messageOf(error), 200)})`);
  }
  const { data, error } = logSchema.safeParse(json);
  const [issue] = error?.issues ?? [];
  if (data === undefined)
    throw refuse(`it is not SARIF 2.1.0 (${issue?.path.join('.') || 'the file'}: ${issue?.message})`);
  const failed = data.runs.find(
    ({ invocations, results }) => results.length === 0 && invocations?.some((one) => one.executionSuccessful === false),
  );
  if (failed) throw refuse(`its run of ${oneLine(failed.tool.driver.name, 60)} failed, and has no results`);
  const count = data.runs.reduce((sum, run) => sum + run.results.filter(isAlert).length, 0);
  if (count > MOST_RESULTS) {
    throw refuse(
      `it has ${count} results, and the limit is ${MOST_RESULTS}. Run the scanner with its security rules only`,
    );
  }
  return { path, results: data.runs.flatMap(resultsOf) };
}

/** A suppressed result counts: the comment that silences a scanner is part of the code under review. */
function isAlert({ kind, baselineState }: SarifResult): boolean {
  return kind !== 'pass' && kind !== 'notApplicable' && baselineState !== 'absent';
}

function resultsOf(run: SarifRun): ScannerResult[] {
  const { driver, extensions = [] } = run.tool;
  const rules = new Map([driver, ...extensions].flatMap(({ rules = [] }) => rules.map((rule) => [rule.id, rule])));
  return run.results.filter(isAlert).map((result) => {
    const id = result.ruleId ?? result.rule?.id;
    const rule = rules.get(id) ?? driver.rules?.[result.ruleIndex ?? result.rule?.index ?? -1];
    const { artifactLocation: artifact, region } = result.locations?.[0]?.physicalLocation ?? {};
    const said = wordsOf(result, rule);
    const start = Math.max(1, region?.startLine ?? 1);
    const snippet = region?.snippet?.text?.trim() ?? '';
    const about = [id ?? rule?.id, (rule?.fullDescription ?? rule?.shortDescription)?.text].filter(Boolean).join(': ');
    return {
      tool: oneLine(driver.name, 60) || 'an unnamed scanner',
      title: oneLine(said, 160) || oneLine(about, 160) || 'A result without a message',
      description: clip(plainText(`${said}\n\nRule ${about || 'not named'}`).trim(), LONGEST_TEXT),
      cwe: cweOf(result, rule),
      severity: severityOf(result, rule),
      path: pathOf(artifact?.uri === undefined ? run.artifacts?.[artifact?.index ?? -1]?.location : artifact, run),
      line_start: start,
      line_end: Math.max(start, region?.endLine ?? start),
      snippet: NO_SNIPPET.test(snippet) ? undefined : snippet.slice(0, LONGEST_TEXT),
    };
  });
}

function wordsOf({ message: own }: SarifResult, rule: SarifRule | undefined): string {
  const template = own.text ?? own.markdown ?? rule?.messageStrings?.[own.id ?? '']?.text ?? '';
  return template.replace(/\{(\d+)\}/g, (whole, at: string) => own.arguments?.[Number(at)] ?? whole);
}

/** Tools name the class in a taxonomy, in tags or other properties, or only in their prose. */
function cweOf(result: SarifResult, rule: SarifRule | undefined): string {
  const taxa = [...(result.taxa ?? []), ...(rule?.relationships ?? []).map(({ target }) => target)];
  const named = taxa.map(({ id = '', toolComponent }) => `${toolComponent?.name ?? ''}-${id}`);
  const places = JSON.stringify([named, result.properties, rule?.properties, rule?.id, result.message.text]);
  const digits = /\bcwe\W{0,3}0*(\d{1,5})\b/i.exec(places)?.[1];
  return digits === undefined ? NO_CWE : `CWE-${digits}`;
}

/** A score is read by GitHub's bands. */
function severityOf(result: SarifResult, rule: SarifRule | undefined): Severity {
  const score = Number(result.properties?.['security-severity'] ?? rule?.properties?.['security-severity']);
  if (score > 0) return score > 9 ? 'critical' : score >= 7 ? 'high' : score >= 4 ? 'medium' : 'low';
  const level = (result.level ?? rule?.defaultConfiguration?.level)?.trim().toLowerCase();
  return Object.entries(LEVELS).find(([name]) => name === level)?.[1] ?? 'medium';
}

function pathOf(location: z.infer<typeof artifactLocation> | undefined, run: SarifRun): string {
  let { uri = '', uriBaseId } = location ?? {};
  const seen = new Set<string>();
  while (uri !== '' && uriBaseId !== undefined && !seen.has(uriBaseId) && !/^(\/|\w+:)/.test(uri)) {
    seen.add(uriBaseId);
    const base = run.originalUriBaseIds?.[uriBaseId];
    uri = (base?.uri?.replace(/([^/])$/, '$1/') ?? '') + uri;
    uriBaseId = base?.uriBaseId;
  }
  return unescape(uri)
    .replaceAll('\\', '/')
    .replace(/^file:(\/\/[^/]*)?|^[a-z]:(?=\/)/i, '');
}
