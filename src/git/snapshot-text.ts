// Which files are text, and the form in which agents get them.

/** Interpreters and compilers accept a NUL in a comment, so these are text whatever they hold. */
const SOURCE_NAME = new RegExp(
  `(\\.(${[
    '[cm]?[jt]sx?|vue|svelte|astro|coffee|py[iwx]?|rb|rake|gemspec|ru|php\\d?|phtml|inc|module|p[lm]|cgi|lua|tcl|r|jl',
    'go|rs|zig|nim|swift|dart|mm?|[ch](c|h|pp|xx)?|cu|s|asm|java|kts?|scala|groovy|gradle|clj[sc]?|cs|fsx?|vb[as]?',
    'exs?|erl|hrl|hs|mli?|sol|vy|move|cob|cbl|pas|f90|cf[mc]|cls|(ba|z|k|fi)?sh|ps[md]?1|bat|cmd|awk|sql|mk|cmake|nix',
    '[sx]?html?|jspx?|asp|as[pchm]x|cshtml|razor|erb|haml|slim|h?eex|ejs|hbs|pug|njk|twig|jinja2?|j2|te?m?pl|liquid',
    's?css|svg|xml|xslt?|json[c5]?|ya?ml|toml|ini|cfg|conf|config|properties|env|tf|tfvars|hcl|bicep|rego|proto',
    'graphql|gql|htaccess|md',
  ].join('|')})|(^|/)((docker|container|make|jenkins|gem|rake|vagrant|proc)file|\\.env)(\\.\\w+)?)$`,
  'i',
);

/** How much of a file's start tells text from binary. */
export const HEAD_BYTES = 8000;

/** As for git, a NUL near the start marks a binary file, but source code is never one. */
export function isBinary(path: string, content: Buffer): boolean {
  const head = content.subarray(0, HEAD_BYTES);
  if (SOURCE_NAME.test(path) || utf16Of(head) !== undefined) return false;
  const start = head.toString('latin1', 0, 5);
  return !/^(#!|<\?php)/.test(start) && (head.includes(0) || start === '%PDF-');
}

/** The tools take a file with a NUL for binary and skip it. So UTF-16 becomes UTF-8, and any other NUL its symbol. */
export function readable(content: Buffer): Buffer {
  const encoding = utf16Of(content);
  if (encoding === undefined && !content.includes(0)) return content;
  return Buffer.from(new TextDecoder(encoding).decode(content).replaceAll('\0', '␀'));
}

function utf16Of(content: Buffer): string | undefined {
  // Code in UTF-16 is full of NULs. Without any, the mark only hides what an interpreter would read as ASCII.
  if (!content.subarray(2, HEAD_BYTES).includes(0)) return undefined;
  return { fffe: 'utf-16le', feff: 'utf-16be' }[content.toString('hex', 0, 2)];
}
