/** For `diff-tree` and `diff-index`, which heed none of the settings that change or leave out parts of a diff. */
export const PATCH_OPTIONS = ['-p', '-M', '--no-color', '--no-ext-diff', '--no-textconv', '--ignore-submodules=none'];
