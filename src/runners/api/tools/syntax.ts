// Parses source files with tree-sitter. As WebAssembly, a parser cannot harm our process, whatever it is given.
import { createRequire } from 'node:module';
import { dirname, extname, join } from 'node:path';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';
import { packagePath } from '../../../support/package-files.ts';

/** Parsing holds up every other session. */
const LONGEST_PARSE_MS = 1000;
export const MOST_PARSED_MEGABYTES = 1;

const GRAMMARS = {
  javascript: '.js .jsx .mjs .cjs',
  typescript: '.ts .mts .cts',
  tsx: '.tsx',
  python: '.py .pyi',
  go: '.go',
  java: '.java',
  rust: '.rs',
  cpp: '.c .h .cc .cpp .cxx .hh .hpp',
  'c-sharp': '.cs',
  php: '.php',
  ruby: '.rb .rake',
  bash: '.sh .bash',
};
const NAMED_DEFINITION =
  /^((generator_)?function|method|constructor|(abstract_)?class|interface|enum|struct|record|trait|namespace|mod|local_function)_(declaration|definition|item|specifier|statement)$|^((singleton_)?method|class|module|type_spec)$/;
const FUNCTION_VALUE = /^(arrow_function|function_expression|generator_function|lambda|func_literal)$/;
const CALL = /(^|_)(call|invocation)(_expression)?$|^(new|object_creation)_expression$|^command$/;
const CALLEE_FIELDS = ['function', 'method', 'name', 'constructor', 'macro', 'type'];

let library: Promise<typeof TreeSitter> | undefined;
const parsers = new Map<string, Promise<TreeSitter.Parser>>();

/** Gives what `use` makes of the file's tree; undefined for another language, or when parsing takes too long. */
export async function withTree<T>(
  { path, text }: { path: string; text: string },
  use: (root: TreeSitter.Node) => T,
): Promise<T | undefined> {
  const extension = extname(path).toLowerCase();
  const grammar = Object.entries(GRAMMARS).find(([, endings]) => endings.split(' ').includes(extension))?.[0];
  if (grammar === undefined) return undefined;
  const parser = await parsers.getOrInsertComputed(grammar, loadParser);
  const deadline = performance.now() + LONGEST_PARSE_MS;
  const tree = parser.parse(text, null, { progressCallback: () => performance.now() > deadline });
  try {
    return tree === null ? undefined : use(tree.rootNode);
  } finally {
    tree?.delete();
    // Otherwise a parse that was cut short would go on with the next file.
    parser.reset();
  }
}

/** The kinds of node in a tree's language that may be definitions. */
export function definitionTypes({ tree }: TreeSitter.Node): string[] {
  return tree.language.types.filter(
    (type) => NAMED_DEFINITION.test(type) || FUNCTION_VALUE.test(type) || type === 'impl_item',
  );
}

/** The name that a node defines, if it is a function, a class or the like. */
export function definedName(node: TreeSitter.Node): TreeSitter.Node | undefined {
  const field = (of: TreeSitter.Node | null, names: string[]): TreeSitter.Node | undefined =>
    names
      .values()
      .map((name) => of?.childForFieldName(name) ?? undefined)
      .find(Boolean);
  if (node.type === 'impl_item') return field(node, ['type']);
  if (FUNCTION_VALUE.test(node.type)) {
    return field(node, ['name']) ?? field(node.parent, ['name', 'left', 'key', 'property']);
  }
  if (!NAMED_DEFINITION.test(node.type)) return undefined;
  // In C, `struct point` is also how the type is used.
  if (node.type.endsWith('_specifier') && field(node, ['body']) === undefined) return undefined;
  let name = field(node, ['name', 'declarator']);
  for (let inner = name; inner !== undefined; inner = field(inner, ['declarator'])) name = inner;
  return name;
}

/** Whether `name` is what a call calls, as `run` is in `jobs.run(1)`. */
export function isCalled(name: TreeSitter.Node): boolean {
  for (let node: TreeSitter.Node | null = name; node?.endIndex === name.endIndex; node = node.parent) {
    const call: TreeSitter.Node | null = node.parent;
    if (call === null || !CALL.test(call.type)) continue;
    const callee = CALLEE_FIELDS.values()
      .map((field) => call.childForFieldName(field))
      .find(Boolean);
    return (callee ?? call.firstNamedChild)?.endIndex === name.endIndex;
  }
  return false;
}

async function loadParser(grammar: string): Promise<TreeSitter.Parser> {
  // The library looks for its WebAssembly beside itself, so it stays out of the bundle.
  const require = createRequire(packagePath('package.json'));
  const main = require.resolve('@vscode/tree-sitter-wasm');
  const loaded = require(main) as typeof TreeSitter;
  const { Parser, Language } = await (library ??= loaded.Parser.init().then(() => loaded));
  return new Parser().setLanguage(await Language.load(join(dirname(main), `tree-sitter-${grammar}.wasm`)));
}
