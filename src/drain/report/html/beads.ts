import { diffListing } from '../../../html/code.ts';
import { type Content, html, inline, type Markup, name, prose } from '../../../html/markup.ts';
import { clip, countOf } from '../../../support/text.ts';
import type { ChangedFile, DrainReport, FailedBead, FinishedBead, ReportedBead } from '../report.ts';
import * as say from '../wording.ts';

const REASON_LIMIT = 4000;
const TONES = { question: 'medium', approval: 'low', abandoned: 'critical' };

export function inboxCard({ id, kind, title, text, next }: DrainReport['needs_you'][number]): Markup {
  const said = clip(text, REASON_LIMIT);
  const commands = next
    .split(/(, then | or )/)
    .map((part, index) => (index % 2 === 0 ? html`<code>${part}</code>` : part));
  return html`<article class="card need ${TONES[kind]}">
    <p class="meta"><span class="mark">${say.INBOX_LABELS[kind]}</span>${name(id)}</p>
    <h3>${inline(title)}</h3>
    <div class="said">${kind === 'abandoned' ? html`<pre class="output">${said}</pre>` : prose(said)}</div>
    <p class="next">${commands}</p>
  </article>`;
}

export function finishedRow(bead: FinishedBead): Markup {
  const { commit, files, failures } = bead;
  const remark = commit === undefined ? '' : say.diffRemark(bead);
  const marks = say.marksOf(bead).map((mark) => html`<span class="mark high">${mark}</span>`);
  const rest = remark !== '' && html`<p class="remark">${inline(remark)}</p>`;
  const listings = files.map((file) =>
    diffListing({ caption: html`${name(file.path)} ${counts([file])}`, patch: file.patch, file: file.path }),
  );
  return row(
    bead,
    [marks, commit && name(commit.slice(0, 7))],
    [
      prose(bead.summary),
      files.length === 0
        ? rest
        : html`<details><summary>${countOf(files.length, 'file')} ${counts(files)}</summary>${listings}${rest}</details>`,
      earlier(failures),
    ],
  );
}

export function failedRow(bead: FailedBead): Markup {
  const { id, status, failures } = bead;
  return row(bead, html`<span class="mark ${status === 'blocked' ? 'critical' : 'none'}">now ${status}</span>`, [
    html`<pre class="output">${clip(failures.at(-1)?.reason ?? '', REASON_LIMIT)}</pre>`,
    earlier(failures.slice(0, -1)),
    html`<p class="remark">The whole transcript: <code>atari log ${id}</code></p>`,
  ]);
}

/** Where a link to the bead leads. */
export function anchorOf(id: string): string {
  return `bead-${encodeURIComponent(id.toWellFormed())}`;
}

function row(bead: ReportedBead, marks: Content, body: Content): Markup {
  const facts = [say.moment(bead.at), ...say.effortFacts(bead)].map((fact) => html`<span>${fact}</span>`);
  return html`<article class="row" id="${anchorOf(bead.id)}">
    <h3>${inline(bead.title)}</h3>
    <p class="meta">${name(bead.id)}${marks}${facts}</p>
    ${body}
  </article>`;
}

function earlier(failures: ReportedBead['failures']): Content {
  const reasons = failures.map(
    ({ at, reason }) =>
      html`<p class="remark">${say.moment(at)}</p><pre class="output">${clip(reason, REASON_LIMIT / 4)}</pre>`,
  );
  return (
    reasons.length > 0 &&
    html`<details><summary>${countOf(reasons.length, 'earlier failure')}</summary>${reasons}</details>`
  );
}

function counts(files: ChangedFile[]): Markup {
  const { added, removed } = say.lineCounts(files);
  return html`<ins>+${added}</ins> <del>−${removed}</del>`;
}
