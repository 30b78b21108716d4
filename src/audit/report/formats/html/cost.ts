import { bar, html, type Markup, name } from '../../../../html/markup.ts';
import type { AuditReport } from '../../report.ts';
import { capitalize, funnelSteps, costText, providersSentence } from '../wording.ts';

export function workAndCost(report: AuditReport): Markup {
  const steps = funnelSteps(report).map(
    ({ label, count }) =>
      html`<tr><th scope="row">${label}</th><td>${bar(count, report.funnel.raw)}</td><td>${count}</td></tr>`,
  );
  return html`
    <section id="cost">
      <h2>Work and cost</h2>
      <div class="cards">
        <div class="card scroll" tabindex="0" role="group" aria-label="Cost by stage">${stageTable(report)}</div>
        <div class="card"><h3>From claim to finding</h3><table class="funnel">${steps}</table></div>
      </div>
      <p>${providersSentence(report)}</p>
    </section>`;
}

/** The cost comes first, so that a narrow screen cuts off the counts instead. */
function stageTable(report: AuditReport): Markup {
  const most = Math.max(...report.stages.map((stage) => stage.cost_usd));
  const count = (value: number, alarming = false): Markup =>
    html`<td class="${value === 0 ? 'zero' : alarming && 'alarm'}">${value}</td>`;
  const rows = report.stages.map(
    (stage) => html`
      <tr><th scope="row">${capitalize(stage.stage)} ${name(stage.model)}</th>
        <td>${costText(stage)}</td><td class="share">${bar(stage.cost_usd, most)}</td>
        ${count(stage.done)}${count(stage.reused)}${count(stage.failed, true)}${count(stage.pending, true)}</tr>`,
  );
  const counts = ['Done', 'Reused', 'Failed', 'Pending'].map((label) => html`<th scope="col">${label}</th>`);
  return html`
    <table class="stages">
      <thead><tr><th scope="col">Stage and model</th><th scope="col">Cost</th><td class="share"></td>${counts}</tr></thead>
      <tbody>${rows}</tbody>
      <tfoot><tr><th scope="row">Total</th><td>${costText(report)}</td><td class="share"></td><td colspan="4"></td></tr></tfoot>
    </table>`;
}
