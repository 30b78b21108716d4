import { spawn } from 'node:child_process';

export type Environment = Record<string, string | undefined>;

export interface ProcessOptions {
  cwd?: string;
  env?: Environment;
  input?: string | Buffer;
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Keeps only about this many bytes from the end of each stream. */
  keepBytes?: number;
}

export interface ProcessResult {
  /** Null when a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
  timedOut: boolean;
}

/** How long output may still arrive after the exit, from a descendant that left the group and holds the pipe. */
const PIPE_GRACE_MS = 1000;

/**
 * Runs a program without a shell, in a process group of its own, so that Ctrl-C in the terminal does not cut it short
 * and a timeout or abort ends its children too. Rejects only when the program cannot be started.
 */
export function runProcess(program: string, args: string[], options: ProcessOptions = {}): Promise<ProcessResult> {
  const { cwd, env, input, timeoutMs, signal, keepBytes = Infinity } = options;
  return new Promise((resolve, reject) => {
    // Node's pipes are sockets, and bash reads ~/.bashrc when its input is one.
    const stdin = input === undefined ? 'ignore' : 'pipe';
    const child = spawn(program, args, { cwd, env, detached: true, stdio: [stdin, 'pipe', 'pipe'] });
    child.once('error', reject);
    if (child.pid === undefined) return;
    const { pid } = child;
    const stdout = collect(child.stdout, keepBytes);
    const stderr = collect(child.stderr, keepBytes);
    let timedOut = false;
    const kill = (): void => killGroup(pid);
    const expire = (): void => {
      timedOut = true;
      kill();
    };
    let timer = timeoutMs === undefined ? undefined : setTimeout(expire, timeoutMs);
    if (signal?.aborted) kill();
    signal?.addEventListener('abort', kill);
    // A program may exit without reading its input; its exit code tells the rest.
    child.stdin?.on('error', () => {}).end(input);
    child.once('exit', () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', kill);
      // setImmediate lets a busy event loop read what is already in the pipes first.
      timer = setTimeout(() => setImmediate(() => [child.stdout?.destroy(), child.stderr?.destroy()]), PIPE_GRACE_MS);
    });
    child.once('close', (code) => {
      clearTimeout(timer);
      resolve({ code, stdout: stdout(), stderr: stderr(), timedOut });
    });
  });
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // The group has ended already.
  }
}

function collect(stream: NodeJS.ReadableStream | null, keepBytes: number): () => string {
  const chunks: Buffer[] = [];
  let size = 0;
  stream?.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    while (size - (chunks[0]?.length ?? 0) > keepBytes) size -= chunks.shift()?.length ?? 0;
  });
  return () => Buffer.concat(chunks).toString();
}
