import type { ListedFinding, ReportedFinding, Variant } from '../../report.ts';
import { cweLabel } from '../cwe.ts';
import { CAUSES, capitalize, place, remarks, type SetAside, unlessReason } from '../wording.ts';
import { blocks, code, codeBlock, inline, labelled, list, prose } from '../../../../support/markdown.ts';

export function reportedFinding(finding: ReportedFinding, number: number, compared: boolean): string {
  const steps = finding.trace.call_chain.map(
    (step, index) => `${index + 1}. ${code(step.function)} at ${code(`${step.file}:${step.line}`)}`,
  );
  return blocks(
    `### ${number}. ${inline(finding.title)}`,
    claim(finding, compared ? [finding.status] : []),
    labelled('Fix', finding.recommendation),
    labelled('How input reaches it', finding.trace.rationale),
    steps.join('\n'),
    labelled('Validation', finding.validation?.rationale),
    variants(finding),
    names(finding),
  );
}

export function unverifiedFinding(finding: SetAside): string {
  return blocks(
    `### Unverified: ${inline(finding.title)}`,
    claim(finding, []),
    labelled(CAUSES[finding.cause], finding.reason),
    labelled('Validation', unlessReason(finding.validation?.rationale, finding)),
    variants(finding),
    names(finding),
  );
}

export function dismissedFinding(finding: SetAside): string {
  const others = finding.variants.map((variant) => code(place(variant))).join(', ');
  const facts = [
    others && `also ${others}`,
    ...remarks(finding).map(inline),
    `fingerprint ${code(finding.fingerprint)}`,
  ];
  return `${findingLine(finding)} (${facts.filter(Boolean).join('; ')}). ${CAUSES[finding.cause]}: ${inline(finding.reason)}`;
}

export function findingLine(finding: Omit<Variant, 'finding_id'>): string {
  return `**${capitalize(finding.severity)}** ${inline(finding.title)} at ${code(place(finding))}`;
}

function claim(finding: ListedFinding, extras: string[]): string {
  const facts = [
    `**${capitalize(finding.severity)}**`,
    code(place(finding)),
    inline(cweLabel(finding.cwe)),
    `confidence ${Math.round(finding.confidence * 100)}%`,
    ...extras,
    ...remarks(finding).map(inline),
  ];
  return blocks(facts.join(' · '), prose(finding.description), codeBlock(finding.evidence, finding.file));
}

function names({ finding_id: id, fingerprint }: ListedFinding): string {
  return `Finding ${code(id)}, fingerprint ${code(fingerprint)}`;
}

function variants({ variants, root_cause }: ListedFinding): string {
  if (variants.length === 0) return '';
  return blocks(`**Also reported as.** ${prose(root_cause ?? '')}`.trimEnd(), list(variants.map(findingLine)));
}
