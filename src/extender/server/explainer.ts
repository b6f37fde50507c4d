import { explainInSteps } from '../../analysis/diagnosis/explain-pod.ts';
import type { Explanation } from '../../analysis/diagnosis/explanation.ts';
import { MOST_ANSWERS_AT_ONCE } from '../../page/answers.ts';
import type { Background } from '../../util/background.ts';
import { NotFound, Unready } from '../../util/errors.ts';
import type { Steps } from '../../util/steps.ts';
import { type Handle, requireReady } from '../handle.ts';
import type { ExplainCall } from '../protocol/wire.ts';

const NODES_PER_STEP = 250;

/** Even turning 5,000 verdicts into JSON would delay a verb. */
function* toJson({ nodes, ...rest }: Explanation): Steps<Buffer> {
  const parts = [Buffer.from(`${JSON.stringify(rest).slice(0, -1)},"nodes":[`)];
  for (let start = 0; start < nodes.length; start += NODES_PER_STEP) {
    parts.push(
      Buffer.from((start > 0 ? ',' : '') + JSON.stringify(nodes.slice(start, start + NODES_PER_STEP)).slice(1, -1)),
    );
    yield;
  }
  return Buffer.concat([...parts, Buffer.from(']}')]);
}

/** Explains one pod at a time, in slices, so that the verbs never wait long. */
export class Explainer {
  readonly #handle: Handle;
  readonly #background: Background;
  #queue: Promise<unknown> = Promise.resolve();
  #queued = 0;

  /** `takenAt` is the time of the snapshot that is served, if one is. */
  constructor(handle: Handle, background: Background, takenAt?: number) {
    this.#background = background;
    this.#handle = takenAt === undefined ? handle : { ...handle, now: () => takenAt };
  }

  async json(call: ExplainCall): Promise<Buffer> {
    return this.#pace(toJson(await this.#inTurn(call)));
  }

  async #pace<T>(steps: Steps<T>): Promise<T> {
    return (await this.#background.run(steps)).value;
  }

  async #inTurn(call: ExplainCall): Promise<Explanation> {
    if (this.#queued >= MOST_ANSWERS_AT_ONCE) {
      throw new Unready(`${MOST_ANSWERS_AT_ONCE} explanations are under way already; try again`);
    }
    const turn = this.#queue.then(() => requireReady(this.#handle)).then(() => this.#pace(this.#steps(call)));
    this.#queue = turn.then(
      () => undefined,
      () => undefined,
    );
    this.#queued++;
    return turn.finally(() => this.#queued--);
  }

  #steps(call: ExplainCall): Steps<Explanation> {
    const { cluster, schedulers, now } = this.#handle;
    const pod = 'pod' in call ? call.pod : cluster.stores.Pod.get(call.key);
    if (!pod) throw new NotFound(`there is no pod ${'key' in call ? call.key : ''}, or it has finished`);
    return explainInSteps(pod, schedulers(), { cluster, now: now() });
  }
}
