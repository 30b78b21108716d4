import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv-draft-04';
import addFormats from 'ajv-formats';
import { SHARED } from '../../../support/needs.ts';

/** What the OASIS schema finds wrong with a log. */
export function schemaErrors(log: object) {
  const ajv = addFormats(new Ajv({ allErrors: true, strict: false }));
  const validate = ajv.compile(JSON.parse(readFileSync(join(SHARED, 'data/sarif-schema-2.1.0.json'), 'utf8')));
  return validate(log) ? [] : validate.errors;
}

/** The severity that GitHub shows for each result, which it takes from the result's rule. */
export function githubSeverities(run: any) {
  return run.results.map(({ ruleId }) => {
    const { properties } = run.tool.driver.rules.find((rule) => rule.id === ruleId);
    const rating = properties['security-severity'];
    if (typeof rating !== 'string' || !properties.tags.includes('security')) return 'not a security alert';
    const score = Number(rating);
    return score > 9 ? 'critical' : score >= 7 ? 'high' : score >= 4 ? 'medium' : score > 0 ? 'low' : 'none';
  });
}
