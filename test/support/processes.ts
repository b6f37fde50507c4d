// Child processes, ports and scratch folders that never outlive the run.
import { type ChildProcess, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../src/util/errors.ts';

const KEPT_LINES = 2000;
const LONGEST_PAUSE_MS = 300;
/** Each with whether it outlives a test file. */
const running = new Map<ChildProcess, boolean>();
const folders = new Map<string, boolean>();

export function cleanUp({ keepShared = false } = {}): void {
  for (const [child, isShared] of running) if (!(isShared && keepShared)) child.kill('SIGKILL');
  for (const [folder, isShared] of folders) {
    if (isShared && keepShared) continue;
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    folders.delete(folder);
  }
}
process.on('exit', () => cleanUp());

export class Scratch {
  readonly path = mkdtempSync(join(tmpdir(), 'berth-'));

  constructor({ isShared = false } = {}) {
    folders.set(this.path, isShared);
  }

  /** Writes a file in one step, as JSON unless it is text or bytes, and returns its path. */
  write(name: string, content: unknown): string {
    const path = join(this.path, name);
    writeFileSync(
      `${path}.next`,
      typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    );
    renameSync(`${path}.next`, path);
    return path;
  }
}

export interface LaunchOptions {
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  readonly onLine?: (line: string) => void;
  /** It serves the later test files of this worker too. */
  readonly isShared?: boolean;
}

export class Child {
  /** The latest lines of both outputs. */
  readonly lines: string[] = [];
  /** The exit code, or null after a signal. */
  readonly ended: Promise<number | null>;
  readonly #process: ChildProcess;

  constructor(command: string, args: readonly string[], { env, cwd, onLine, isShared = false }: LaunchOptions = {}) {
    const child = spawn(command, args, { cwd, env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
    this.#process = child;
    running.set(child, isShared);
    child.on('error', (error) => this.lines.push(error.message));
    this.ended = new Promise<number | null>((resolve) => child.on('close', resolve)).finally(() =>
      running.delete(child),
    );
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        if (this.lines.push(line) > 2 * KEPT_LINES) this.lines.splice(0, KEPT_LINES);
        onLine?.(line);
      });
    }
  }

  get alive(): boolean {
    return running.has(this.#process);
  }

  /** From Linux's /proc. */
  memoryMiB(which: 'now' | 'peak' = 'now'): number {
    const status = readFileSync(`/proc/${this.#process.pid}/status`, 'utf8');
    return Math.round(Number((which === 'now' ? /VmRSS:\s+(\d+)/ : /VmHWM:\s+(\d+)/).exec(status)?.[1]) / 1024);
  }

  /** User and system time so far, from Linux's /proc. */
  cpuTicks(): number {
    const fields = readFileSync(`/proc/${this.#process.pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
    return Number(fields[11]) + Number(fields[12]);
  }

  /** The ids of the processes that it has started, from Linux's /proc. */
  children(): string {
    return readFileSync(`/proc/${this.#process.pid}/task/${this.#process.pid}/children`, 'utf8');
  }

  signal(signal: NodeJS.Signals): void {
    this.#process.kill(signal);
  }

  stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
    this.signal(signal);
    return this.ended;
  }

  /** Waits until `probe` is true. Fails at once, with the last lines, if the process ends first. */
  async untilUp(what: string, probe: () => Promise<unknown>, seconds = 120): Promise<void> {
    await until(what, async () => !this.alive || (await probe()), seconds);
    if (!this.alive) throw new Error(`${what} ended:\n${this.lines.slice(-20).join('\n')}`);
  }
}

export interface Finished {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a command to its end. A failure is in `code`, and is not thrown. */
export async function run(
  command: string,
  args: readonly string[],
  { input = '', env, cwd }: LaunchOptions & { readonly input?: string | Buffer } = {},
): Promise<Finished> {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env } });
  running.set(child, false);
  child.stdin.on('error', () => undefined).end(input);
  const [code, stdout, stderr] = await Promise.all([
    new Promise<number | null>((resolve, reject) => child.on('close', resolve).on('error', reject)),
    child.stdout.setEncoding('utf8').toArray(),
    child.stderr.setEncoding('utf8').toArray(),
  ]).finally(() => running.delete(child));
  return { code, stdout: stdout.join(''), stderr: stderr.join('') };
}

/** From below the range that outgoing connections draw on, so that none takes it before the server starts. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(12_000, 32_000);
    const server = createServer();
    const free = await new Promise((resolve) =>
      server.on('error', () => resolve(false)).listen(port, '127.0.0.1', () => resolve(true)),
    );
    if (free) return new Promise((resolve) => server.close(() => resolve(port)));
  }
}

type Truthy<T> = Exclude<T, false | 0 | '' | null | undefined>;

function isTruthy<T>(value: T): value is Truthy<T> {
  return Boolean(value);
}

/**
 * Polls until `probe` gives something truthy. What it throws counts as "not yet".
 * The longer it has waited the less often it asks, so that it does not starve what it waits for.
 */
export async function until<T>(
  what: string,
  probe: () => T | Promise<T>,
  seconds = 30,
  everyMs = 50,
): Promise<Truthy<T>> {
  let cause = '';
  const start = Date.now();
  const pause = (): number => Math.max(everyMs, Math.min(LONGEST_PAUSE_MS, (Date.now() - start) / 8));
  for (; Date.now() < start + seconds * 1000; await sleep(pause())) {
    try {
      const value = await probe();
      if (isTruthy<T>(value)) return value;
    } catch (error) {
      cause = `: ${messageOf(error)}`;
    }
  }
  throw new Error(`timed out waiting for ${what}${cause}`);
}

export async function inParallel<T>(
  items: readonly T[],
  width: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const queue = items.values();
  const worker = async (): Promise<void> => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: width }, worker));
}
