// Parses source files with tree-sitter. As WebAssembly, a parser cannot harm our process, whatever it is given.
import { createRequire } from 'node:module';
import { dirname, extname, join } from 'node:path';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';
import { packagePath } from '../../../support/package-files.ts';

/** For one file, during which every other session waits. */
const MOST_CPU_MS = 1000;
/** Between a called name and its call lie at most a few nodes, as in `a::b.c()`. */
const MOST_CALLEE_DEPTH = 6;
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
  /^((generator_)?function|method|constructor|(abstract_)?class|interface|enum|struct|record|trait|impl|namespace|mod|local_function)_(declaration|definition|item|specifier|statement)$|^((singleton_)?method|class|module|type_spec)$/;
const FUNCTION_VALUE = /^(arrow_function|function_expression|generator_function|lambda|func_literal)$/;
const CALL = /(^|_)(call|invocation)(_expression)?$|^(new|object_creation)_expression$|^command$/;
const CALLEE_FIELDS = ['function', 'method', 'name', 'constructor', 'macro', 'type'];

let library: Promise<typeof TreeSitter> | undefined;
const parsers = new Map<string, Promise<TreeSitter.Parser>>();

export interface SyntaxTree {
  root: TreeSitter.Node;
  /** Its functions, classes and the like, in the order of the text. */
  definitions: { node: TreeSitter.Node; name: TreeSitter.Node }[];
  /** Whether the time for this file is up. Finding a node's parent takes as long as the node is deep. */
  isLate: () => boolean;
}

/** Gives what `use` makes of the file's tree; undefined for another language, or when it all takes too long. */
export async function withTree<T>(
  { path, text }: { path: string; text: string },
  use: (tree: SyntaxTree) => T,
): Promise<T | undefined> {
  const extension = extname(path).toLowerCase();
  const grammar = Object.entries(GRAMMARS).find(([, endings]) => endings.split(' ').includes(extension))?.[0];
  if (grammar === undefined) return undefined;
  const parser = await parsers.getOrInsertComputed(grammar, loadParser);
  const start = process.threadCpuUsage();
  const isLate = (): boolean => process.threadCpuUsage(start).user > MOST_CPU_MS * 1000;
  const tree = parser.parse(text, null, { progressCallback: isLate });
  try {
    if (tree === null) return undefined;
    const types = tree.language.types.filter((type) => NAMED_DEFINITION.test(type) || FUNCTION_VALUE.test(type));
    const definitions = tree.rootNode.descendantsOfType(types).flatMap((node) => {
      const name = node?.isNamed && !isLate() ? definedName(node) : undefined;
      return node && name ? { node, name } : [];
    });
    const result = use({ root: tree.rootNode, definitions, isLate });
    return isLate() ? undefined : result;
  } finally {
    tree?.delete();
    // Otherwise a parse that was cut short would go on with the next file.
    parser.reset();
  }
}

/** The name that a node defines, if it is a function, a class or the like. */
function definedName(node: TreeSitter.Node): TreeSitter.Node | undefined {
  if (node.type === 'impl_item') return fieldOf(node, ['type']);
  if (FUNCTION_VALUE.test(node.type)) {
    return fieldOf(node, ['name']) ?? fieldOf(node.parent, ['name', 'left', 'key', 'property']);
  }
  if (!NAMED_DEFINITION.test(node.type)) return undefined;
  // In C, `struct point` is also how the type is used.
  if (node.type.endsWith('_specifier') && fieldOf(node, ['body']) === undefined) return undefined;
  let name = fieldOf(node, ['name', 'declarator']);
  for (let inner = name; inner !== undefined; inner = innerDeclarator(inner)) name = inner;
  return name;
}

/** C wraps a function's name in its parameters and pointers, and C++ in a reference that names no field. */
function innerDeclarator(node: TreeSitter.Node): TreeSitter.Node | undefined {
  return node.type === 'reference_declarator' ? (node.firstNamedChild ?? undefined) : fieldOf(node, ['declarator']);
}

/** Whether `name` is what a call calls, as `run` is in `jobs.run(1)`. */
export function isCalled(name: TreeSitter.Node): boolean {
  let call = name.parent;
  for (let depth = 0; call !== null && depth < MOST_CALLEE_DEPTH; depth++) {
    if (CALL.test(call.type)) {
      const callee = fieldOf(call, CALLEE_FIELDS) ?? call.firstNamedChild;
      return callee?.endIndex === name.endIndex;
    }
    call = call.endIndex === name.endIndex ? call.parent : null;
  }
  return false;
}

function fieldOf(node: TreeSitter.Node | null, names: string[]): TreeSitter.Node | undefined {
  return names
    .values()
    .map((name) => node?.childForFieldName(name) ?? undefined)
    .find(Boolean);
}

async function loadParser(grammar: string): Promise<TreeSitter.Parser> {
  // The library looks for its WebAssembly beside itself, so it stays out of the bundle.
  const require = createRequire(packagePath('package.json'));
  const main = require.resolve('@vscode/tree-sitter-wasm');
  const loaded = require(main) as typeof TreeSitter;
  const { Parser, Language } = await (library ??= loaded.Parser.init().then(() => loaded));
  return new Parser().setLanguage(await Language.load(join(dirname(main), `tree-sitter-${grammar}.wasm`)));
}
