import type { AuditReport } from '../report.ts';

export const REPORT_FORMATS = ['json', 'md', 'sarif', 'html'] as const;
export type ReportFormat = (typeof REPORT_FORMATS)[number];

const LOADERS: Record<ReportFormat, () => Promise<(report: AuditReport) => string>> = {
  json: async () => (await import('./json.ts')).renderJson,
  md: async () => (await import('./markdown/document.ts')).renderMarkdown,
  sarif: async () => (await import('./sarif/log.ts')).renderSarif,
  html: async () => (await import('./html/page.ts')).renderHtml,
};

/** The whole file, ending in a newline. It holds no terminal controls, so it is safe to print. */
export async function renderReport(report: AuditReport, format: ReportFormat): Promise<string> {
  return (await LOADERS[format]())(report);
}
