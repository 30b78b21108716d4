import * as z from 'zod';
import { readerConfinement } from '../../../sandbox/policy.ts';
import type { Scope } from '../../../sandbox/scope.ts';
import { clip, formatDuration } from '../../../support/text.ts';
import type { ToolAccess } from './folder.ts';
import { defineTool } from './tool.ts';

const TIMEOUT_MS = 120_000;
const MOST_CHARACTERS = 30_000;
/** `head` ends a command that prints without end. */
const SCRIPT = 'export TMPDIR=$ATARI_SCRATCH; bash -c "$ATARI_INPUT" 2>&1 | head -c "$ATARI_BYTES"; exit $PIPESTATUS';

export const bashTool = defineTool(
  {
    name: 'Bash',
    description: 'Runs a command in the working directory, with no network. It can write only to $TMPDIR.',
    input: { command: z.string() },
  },
  async ({ command }, { folder, limit, signal, scope }: ToolAccess & { scope: () => Scope }) => {
    const { runConfined } = await import('../../../sandbox/confine.ts');
    const seccomp = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js');
    // The program that shuts off Unix sockets runs inside the sandbox.
    const helper = process.platform === 'linux' ? (seccomp.getApplySeccompBinaryPath() ?? []) : [];
    const { scratch, mark } = scope();
    const base = readerConfinement(folder.root, scratch);
    const hidden = [...base.hidden, ...folder.hidden.map((path) => `${folder.root}/${path}`)];
    const most = Math.min(limit, MOST_CHARACTERS);
    const { PATH, LANG } = process.env;
    const passed = { ATARI_SCRIPT: SCRIPT, ATARI_SCRATCH: scratch, ATARI_INPUT: command, ATARI_BYTES: `${most + 1}` };
    const { code, stdout, stderr, timedOut } = await runConfined(
      'exec bash -c "$ATARI_SCRIPT"',
      { ...base, write: [scratch], hidden, visible: base.visible.concat(helper) },
      {
        cwd: folder.root,
        env: { PATH, LANG, HOME: scratch, ...mark, ...passed },
        timeoutMs: TIMEOUT_MS,
        signal,
        keepBytes: 4 * most,
      },
    );
    const text = clip((stdout + stderr).trimEnd(), most + 1);
    if (Buffer.byteLength(stdout) > most)
      return { text: `${text}\n\nThe command was stopped here, as it printed too much.` };
    if (code === 0) return { text: text || 'It printed nothing.' };
    const note = timedOut ? `It was stopped after ${formatDuration(TIMEOUT_MS)}.` : `Exit code ${code}`;
    return { text: `${note}\n${text}`, isError: true };
  },
);
