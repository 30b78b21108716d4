import { defineConfig } from 'oxlint';

/** The folders of `src/`, from the top. Imports point down, and the folders of one row do not import each other. */
const LAYERS = [
  ['cli'],
  ['demo'],
  ['tui'],
  ['control'],
  ['drain', 'audit', 'plan'],
  ['landing'],
  ['remote'],
  ['jobs'],
  ['runners'],
  ['sandbox'],
  ['tracker'],
  ['forge', 'html'],
  ['git'],
  ['events'],
  ['config'],
  ['support'],
];
/** The terminal UI is a client of the control API, in a process of its own. */
const OPEN_TO_TUI = ['control', 'events', 'config', 'support'];

const layerRules = LAYERS.flatMap((row, index) =>
  row.map((folder) => {
    const closed =
      folder === 'tui'
        ? LAYERS.flat().filter((other) => !OPEN_TO_TUI.includes(other))
        : LAYERS.slice(0, index + 1).flat();
    const regex = `^(\\.\\./)+(${closed.filter((other) => other !== folder).join('|')})/`;
    const patterns = [{ regex, message: 'Imports point down the layers in docs/architecture.md.' }];
    return { files: [`src/${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
  }),
);

export default defineConfig({
  plugins: ['typescript', 'unicorn', 'oxc', 'import'],
  categories: { correctness: 'error' },
  ignorePatterns: ['**/fixtures'],
  rules: { 'import/no-cycle': 'error', 'typescript/no-misused-promises': 'error' },
  overrides: [
    {
      files: ['src/**'],
      rules: {
        'typescript/explicit-function-return-type': ['error', { allowExpressions: true }],
        'typescript/no-explicit-any': 'error',
        'typescript/no-non-null-assertion': 'error',
      },
    },
    {
      files: ['test/**', 'bench/**'],
      rules: {
        'typescript/restrict-template-expressions': 'off',
        'typescript/no-misused-spread': 'off',
        'typescript/no-base-to-string': 'off',
        'typescript/require-array-sort-compare': 'off',
      },
    },
    ...layerRules,
  ],
});
