// Runs every benchmark in this folder, or those named as arguments. Every model in them is scripted.
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import type { Measure } from './measure.ts';

const all = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith('.ts') && file !== 'main.ts' && file !== 'measure.ts')
  .map((file) => file.slice(0, -'.ts'.length));
const topics = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = topics.find((topic) => !all.includes(topic));
if (unknown !== undefined) throw new Error(`No benchmark "${unknown}". There are: ${all.join(', ')}.`);

const round = (value: number) => Number(value.toPrecision(3));
console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}; the model is scripted`);
for (const topic of topics) {
  console.log(`\n${topic}`);
  const measures: Measure[] = await (await import(`./${topic}.ts`)).default();
  for (const { name, value, unit, baseline, atMost } of measures) {
    const ratio = value / baseline.value;
    const met = atMost === undefined || ratio <= atMost;
    const verdict = atMost === undefined ? '' : `, target ${round(atMost)}: ${met ? 'met' : 'MISSED'}`;
    const against = `${round(ratio)} x ${baseline.name} (${round(baseline.value)} ${unit})`;
    console.log(`  ${name}: ${round(value)} ${unit} = ${against}${verdict}`);
    if (!met) process.exitCode = 1;
  }
}
