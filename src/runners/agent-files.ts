// The files in a project that mean something to a coding agent. All paths start at the top of the project.

/** Agents take hooks, servers and permissions from these, so a change to one would loosen later sessions. */
export const AGENT_SETTINGS_PATHS = [
  '.claude',
  '.mcp.json',
  '.codex',
  '.gemini',
  '.opencode',
  'opencode.json',
  'opencode.jsonc',
];

/** Instructions, and the scripts of hooks, that an agent looks for in its own folder only, and that users often keep out of git. */
export const AGENT_INSTRUCTION_PATHS = [
  'AGENTS.md',
  'AGENTS.override.md',
  'CLAUDE.md',
  'CLAUDE.local.md',
  '.claude/CLAUDE.md',
  '.claude/rules',
  '.claude/hooks',
  '.claude/scripts',
];

/** An agent's sandbox mounts over these names where they do not exist, and `git add -A` fails on such mounts. */
export const SANDBOX_PLACEHOLDERS = [
  ['.bash_profile', '.bashrc', '.profile', '.zprofile', '.zshrc', '.ripgreprc'],
  ['.gitconfig', '.gitmodules', '.idea', '.vscode', '.mcp.json'],
  ['agents', 'commands', 'hooks', 'output-styles', 'routines', 'skills', 'workflows'].map((name) => `.claude/${name}`),
  ['launch.json', 'loop.md', 'scheduled_tasks.json'].map((name) => `.claude/${name}`),
  ['.claude/settings.json', '.claude/settings.local.json'],
].flat();
