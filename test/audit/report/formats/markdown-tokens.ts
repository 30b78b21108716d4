import { marked, type Token } from 'marked';

/** Every token, nested ones included, as a parser of GitHub-flavoured Markdown reads the text. */
export function tokensOf(markdown: string) {
  const tokens: Token[] = [];
  void marked.walkTokens(marked.lexer(markdown), (token) => void tokens.push(token));
  return tokens;
}

/** The kinds of the tokens that are more than text. */
export function structureOf(markdown: string) {
  const textual = ['text', 'escape', 'codespan', 'br', 'space', 'paragraph'];
  return tokensOf(markdown).flatMap(({ type }) => (textual.includes(type) ? [] : [type]));
}

export function codeBlocksOf(markdown: string) {
  return tokensOf(markdown).flatMap((token) => (token.type === 'code' ? [token.text] : []));
}
