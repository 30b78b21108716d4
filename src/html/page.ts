import { createHash } from 'node:crypto';
import { readPackageFile } from '../support/package-files.ts';
import { html, Markup } from './markup.ts';

const SHARED_STYLES = ['src/html/base.css', 'src/html/code.css'];

export interface PageParts {
  title: string;
  body: Markup;
  /** Paths in the package. They follow the shared styles. */
  styles: string[];
  /** Paths in the package. They are joined into one module without their import lines, so each follows its imports. */
  scripts?: string[];
}

/** One file that loads nothing. Its policy admits its own style and script, by hash, and nothing else. */
export function renderPage({ title, body, styles, scripts = [] }: PageParts): string {
  const style = joined([...SHARED_STYLES, ...styles]);
  const script = joined(scripts).replace(/^import .*\n/gm, '');
  const policy = `default-src 'none'; style-src ${hashOf(style)}; script-src ${hashOf(script)}; base-uri 'none'; form-action 'none'`;
  return html`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>${title}</title>
      <style>${new Markup(style)}</style>
    </head>
    <body>
      ${body}
      ${script && html`<script type="module">${new Markup(script)}</script>`}
    </body>
    </html>
  `.source;
}

/** A browser hashes inline text after it has turned CRLF into LF. */
function joined(paths: string[]): string {
  return paths.map(readPackageFile).join('\n').replaceAll('\r\n', '\n');
}

function hashOf(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}
