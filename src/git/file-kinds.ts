// Tells by its name what an untracked file is likely to be.

/** Folders that a package manager fills, and in which nobody writes by hand. */
export const DEPENDENCY_FOLDERS = [
  'node_modules',
  '.venv',
  'venv',
  '.tox',
  '.nox',
  'site-packages',
  '__pypackages__',
  '.bundle',
];

const CACHE_FOLDER =
  /(^|\/)(__pycache__|\.[\w-]*cache|\.(hypothesis|nyc_output|gradle|turbo|vite(-temp)?|vitest|next|nuxt|svelte-kit|yarn)|[^/]*\.(egg-info|dSYM)|CMakeFiles)\//;
const REPORT_FOLDER = /(^|\/)(htmlcov|test-results|playwright-report)\/|^(\.?te?mp|scratch|logs?|coverage)\//;
const LITTER_FILE =
  /\.(log|te?mp|pid|out|bak|orig|rej|swp|py[co]|tsbuildinfo|lcov|prof(raw)?|gc(da|no|ov)|db|sqlite3?|o|d|class)$|~$|(^|\/)(\.DS_Store|\.\w*cache|\.coverage[^/]*|lcov\.info|(coverage|junit|test-re(port|sult))[^/]*\.(json|xml|txt|html))$/;
const OUTPUT_FOLDER =
  /^((?!src\/)[^/]+\/)*(dist|target|out|_build|_site|cmake-build[^/]*)\/|(^|\/)(obj|bin\/(Debug|Release))\//;
const FIXTURE_FOLDER = /(^|\/)(_*fixtures?_*|test_?data|samples?|examples?|golden)\/.*\.(log|out|db|sqlite3?)$/;
const SOURCE_FILE =
  /\.([cm]?[jt]sx?|pyi?|rb|go|rs|java|kts?|scala|cs|fs|swift|c|cc|cpp|h|hpp|m|php|exs?|erl|hs|lua|pl|dart|zig|sh|sql|proto|graphql|vue|svelte|html|s?css)$/;

export function isDependency(path: string): boolean {
  return path.split('/').some((name) => DEPENDENCY_FOLDERS.includes(name));
}

/** A cache, a log or a report, which running a project leaves behind. */
export function isLitter(path: string): boolean {
  return CACHE_FOLDER.test(path) || REPORT_FOLDER.test(path) || (LITTER_FILE.test(path) && !FIXTURE_FOLDER.test(path));
}

export function isBuildOutput(path: string): boolean {
  return OUTPUT_FOLDER.test(path);
}

export function isSource(path: string): boolean {
  return SOURCE_FILE.test(path);
}
