import { blocks, code, codeBlock, inline, list, prose } from '../../support/markdown.ts';
import { showPatch } from '../../support/patch.ts';
import { clip, countOf, formatDuration, plainText } from '../../support/text.ts';
import type { DrainReport, FailedBead, FinishedBead, FlakyGate } from './report.ts';
import * as say from './wording.ts';

const REASON_LIMIT = 2000;

export function renderDrainMarkdown(report: DrainReport): string {
  const last = report.runs.at(-1);
  const text = blocks(
    `# ${inline(report.project)}: ${say.headline(report)}`,
    `${say.period(report)}, ${say.money(report)} spent.${last ? ` ${inline(say.runState(last))}` : ''}`,
    say.hasGuess(report) && say.GUESS_NOTE,
    section('Needs you', report.needs_you.map(inboxItem)),
    section('Landed', report.landed.map(finished)),
    section('Closed with no change', report.no_change.map(finished)),
    section('Failed', report.failed.map(failed)),
    section('Flaky gates', report.flaky_gates.map(flaky)),
    section('Filed by agents', [
      list(
        report.filed.map(
          ({ id, title, by, status }) => `${code(id)} ${inline(title)} (${inline(status)}, from ${code(by)})`,
        ),
      ),
    ]),
    section('Problems', [
      list(
        report.problems.map(
          ({ message, count, at }) =>
            `${say.moment(at)}${count > 1 ? ` (${count} times)` : ''}: ${inline(clip(message, REASON_LIMIT))}`,
        ),
      ),
    ]),
    section('Runs', [
      list(
        report.runs.map((run) => `${say.moment(run.start)} to ${say.moment(run.end)}. ${inline(say.runState(run))}`),
      ),
      timeTable(report),
    ]),
  );
  return `${text}\n`;
}

function section(title: string, parts: string[]): string {
  return parts.some(Boolean) ? blocks(`## ${title}`, ...parts) : '';
}

function heading({ id, title }: { id: string; title: string }): string {
  return `### ${code(id)} ${inline(title)}`;
}

/** Quoted, so that an agent's words cannot pass for the report's own. */
function quote(text: string): string {
  return text.trim() === '' ? '' : prose(text).replace(/^/gm, '> ');
}

function inboxItem(item: DrainReport['needs_you'][number]): string {
  return blocks(
    heading(item),
    `${say.INBOX_LABELS[item.kind]}:`,
    quote(clip(item.text, 4 * REASON_LIMIT)),
    `Next: ${code(item.next)}`,
  );
}

function finished(bead: FinishedBead): string {
  const { commit, files } = bead;
  const { added, removed } = say.lineCounts(files);
  const size = files.length > 0 ? [`${countOf(files.length, 'file')}, +${added} −${removed}`] : [];
  const marks = say.marksOf(bead).map((mark) => `**${mark}**`);
  const patch = files.flatMap((file) => (file.patch === '' ? [] : [`=== ${file.path}`, showPatch(file.patch)]));
  return blocks(
    heading(bead),
    [...marks, ...(commit ? [code(commit.slice(0, 7))] : []), ...size, ...say.effortFacts(bead)].join(' · '),
    quote(bead.summary),
    patch.length > 0 && codeBlock(patch.join('\n'), 'change.diff'),
    commit && inline(say.diffRemark(bead)),
  );
}

function failed(bead: FailedBead): string {
  return blocks(
    heading(bead),
    [`now ${inline(bead.status)}`, ...say.effortFacts(bead)].join(' · '),
    codeBlock(clip(bead.failures.at(-1)?.reason ?? '', REASON_LIMIT), ''),
    `Every attempt: ${code(`atari log ${bead.id}`)}`,
  );
}

function flaky({ command, count, output }: FlakyGate): string {
  return blocks(
    `${code(command)} failed and then passed on the same files ${countOf(count, 'time')}.`,
    output !== '' && codeBlock(plainText(output), ''),
  );
}

function timeTable(report: DrainReport): string {
  const rows = say
    .workerTimes(report)
    .map(
      ({ worker, working, gates, waiting }) =>
        `| ${worker} | ${[working, gates, waiting].map(formatDuration).join(' | ')} |`,
    );
  return rows.length === 0 ? '' : ['| Worker | Working | Gates | Waiting |', '|---|---|---|---|', ...rows].join('\n');
}
