// `berth serve` works out the long views in a process of their own, so that no decision waits for them or for their garbage.
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { constants, setPriority } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import type { OpenOptions } from '../analysis/opening/open.ts';
import type { Waivers } from '../analysis/rebalance/waivers.ts';
import { NotFound, Unready } from '../util/errors.ts';
import type { WorkedOut } from './answers.ts';
import type { LongView } from './long-views.ts';

const LOOK_EVERY_MS = 250;
const TOO_LITTLE_MEMORY = 'this berth has too little memory to spare for that; use the command, or berth ui';

/** The process reads the cluster itself, as copying the cache would cost the server more than the work that it saves. */
export interface ViewRequest {
  readonly view: LongView;
  readonly waivers: Waivers;
  readonly flags: readonly string[];
  readonly open: Omit<OpenOptions, 'policy' | 'compare' | 'warn'>;
  readonly policy?: { readonly text: string; readonly source: string };
}

export type ViewReply = { readonly json: string } | { readonly refusal: string };

/** In MiB. The two heaps together stay within the server's limit, and the server's may still grow by half. */
function spareHeap(): number {
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
  const spare = limit - 1.5 * used;
  if (spare < used) throw new NotFound(TOO_LITTLE_MEMORY);
  return Math.floor(spare / 2 ** 20);
}

async function replyOf(child: ChildProcess, request: ViewRequest): Promise<Buffer> {
  let reply: ViewReply | undefined;
  child.once('message', (message: ViewReply) => void (reply = message));
  child.send(request);
  await once(child, 'close');
  if (reply && 'json' in reply) return Buffer.from(reply.json);
  if (reply) throw new NotFound(reply.refusal);
  // V8 aborts when its heap is full.
  if (child.signalCode === 'SIGABRT') throw new NotFound(TOO_LITTLE_MEMORY);
  throw new Unready(`the work on it ended with ${child.signalCode ?? `status ${child.exitCode}`}`);
}

/** Runs one process at a time. */
export class ViewProcesses {
  readonly #open: ViewRequest['open'];
  readonly #stopped: AbortSignal;
  #last: Promise<unknown> = Promise.resolve();

  constructor(open: ViewRequest['open'], stopped: AbortSignal) {
    this.#open = open;
    this.#stopped = stopped;
  }

  answer(request: Omit<ViewRequest, 'open'>, isWanted: () => boolean): Promise<WorkedOut> {
    const answer = this.#last.then(() => this.#run({ ...request, open: this.#open }, isWanted));
    this.#last = answer.catch(() => undefined);
    return answer;
  }

  async #run(request: ViewRequest, isWanted: () => boolean): Promise<WorkedOut> {
    if (!isWanted()) throw new Unready('nobody waits for the answer');
    const start = performance.now();
    // The path also holds from the bundle in cli.
    const child = fork(new URL('../cli/view-process.js', import.meta.url), {
      execArgv: [`--max-old-space-size=${spareHeap()}`, '--single-threaded-gc'],
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
      signal: this.#stopped,
    });
    const looking = setInterval(() => isWanted() || child.kill(), LOOK_EVERY_MS);
    try {
      if (child.pid !== undefined) setPriority(child.pid, constants.priority.PRIORITY_LOW);
      return { json: await replyOf(child, request), busyMs: performance.now() - start };
    } finally {
      clearInterval(looking);
    }
  }
}
