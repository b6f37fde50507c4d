// Asks the real kube-scheduler what it makes of a pod, without letting it place one.
import { createServer } from 'node:http';
import { Field, type JsonObject } from '../../src/util/field.ts';
import { type ControlPlane, objectPath } from './control-plane.ts';
import type { Manifest } from './objects.ts';
import { freePort, until } from './processes.ts';
import { KUBE_MINOR } from './programs.ts';
import type { Settings } from './random-config.ts';
import { ALL_OFF, Scheduler, stockConfig, verdictOn } from './scheduler.ts';

/** From 1.33 an idle kube-scheduler tries a changed pod at once, so a long back-off only keeps the others quiet. */
const BACKOFF_SECONDS = KUBE_MINOR >= 33 ? 600 : 1;
const FITS = 'fits';
const SCORE_LINE = /"Plugin scored node for pod" pod="[^/]+\/([^"]+)" plugin="(\w+)" node="([^"]+)" score=(\d+)/;

export interface Judgement {
  readonly fits: readonly string[];
  /** As in the pod's event: "2 Insufficient cpu", or one reason for the whole pod. */
  readonly reasons: readonly string[];
  /** How many of the refused nodes preemption could not help on. */
  readonly unresolvable: number;
  /** Node to rule to weighted score, without the zeros. Empty unless two nodes fit. */
  readonly scores: Readonly<Record<string, Readonly<Record<string, number>>>>;
}

/** A plugin's error ended the attempt. Its text depends on which node came first. */
export const FAILED: Judgement = { fits: [], reasons: ['error'], unresolvable: 0, scores: {} };

export function reasonsIn(message: string): string[] {
  const [, reasons = ''] = /nodes are available: (.*?)\.(?: preemption|$)/.exec(message) ?? [];
  return reasons.split(/, (?=\d+ )/).filter((reason) => reason !== '' && !reason.endsWith(` ${FITS}`));
}

export class Oracle {
  readonly #plane: ControlPlane;
  readonly #offered = new Map<string, readonly string[]>();
  readonly #scores = new Map<string, Record<string, Record<string, number>>>();
  /** An extender. It lets a pod be scored while `#scoring` names it, and otherwise refuses all, which draws out the reasons. */
  readonly #recorder = createServer((request, response) => {
    void request
      .toArray()
      .then((chunks: Buffer[]) => response.end(JSON.stringify(this.#answer(Buffer.concat(chunks)))));
  });
  #scoring = '';
  #scheduler: Scheduler | undefined;

  constructor(plane: ControlPlane) {
    this.#plane = plane;
  }

  async start({ plugins, pluginConfig, extenders = [] }: Settings, flags: readonly string[] = []): Promise<void> {
    const port = await freePort();
    this.#recorder.listen(port, '127.0.0.1');
    const config = stockConfig(this.#plane, {
      percentageOfNodesToScore: 100,
      podInitialBackoffSeconds: BACKOFF_SECONDS,
      podMaxBackoffSeconds: BACKOFF_SECONDS,
      profiles: [
        {
          // Nothing may change the cluster, so no claim is allocated or given up.
          plugins: {
            ...plugins,
            postFilter: { disabled: [{ name: 'DynamicResources' }] },
            reserve: ALL_OFF,
            preBind: ALL_OFF,
          },
          pluginConfig,
        },
      ],
      extenders: [
        { urlPrefix: `http://127.0.0.1:${port}`, filterVerb: 'filter', bindVerb: 'bind', nodeCacheCapable: true },
        ...extenders,
      ],
    });
    const args = ['--vmodule=schedule_one=10', ...flags];
    this.#scheduler = await Scheduler.start(this.#plane, config, { args, onLine: (line) => this.#hear(line) });
  }

  async stop(): Promise<void> {
    await this.#scheduler?.stop();
    this.#recorder.close();
  }

  /** The pod must exist with a scheduling gate, which this lifts. It is still pending afterwards. */
  async judge(pod: Manifest): Promise<Judgement> {
    const { name } = pod.metadata;
    await this.#plane.api('PATCH', objectPath(pod), { spec: { schedulingGates: null } });
    const message = await this.#verdict(pod, /^0\/|^running /);
    if (message.startsWith('running')) return FAILED;
    const fits = this.#offered.get(name) ?? [];
    const unhelpful = Number(/(\d+) Preemption is not helpful/.exec(message)?.[1] ?? 0);
    if (fits.length > 1) {
      this.#scoring = name;
      await this.#plane.api('PATCH', objectPath(pod), { metadata: { annotations: { again: 'yes' } } });
      await this.#verdict(pod, /recording only/);
      await until(
        'the scores',
        () =>
          this.#scheduler?.lines.some((line) => line.includes('Error scheduling pod') && line.includes(`/${name}"`)),
        30,
        5,
      );
    }
    return {
      fits: fits.toSorted(),
      reasons: reasonsIn(message),
      unresolvable: unhelpful - fits.length,
      scores: this.#scores.get(name) ?? {},
    };
  }

  #verdict(pod: Manifest, form: RegExp): Promise<string> {
    const probe = async (): Promise<string | false> => {
      const message = verdictOn(await this.#plane.api('GET', objectPath(pod))) ?? '';
      return form.test(message) && message;
    };
    return until(`a verdict on ${pod.metadata.name}`, probe, 30, 5);
  }

  #answer(body: Buffer): JsonObject {
    const call = Field.root(JSON.parse(body.toString()));
    if (call.at('PodName').present) return { Error: 'recording only' };
    const [name, names] = [call.at('Pod').at('metadata').at('name').text(), call.at('NodeNames').texts()];
    this.#offered.set(name, names);
    if (name === this.#scoring) return { NodeNames: names };
    return { NodeNames: [], FailedAndUnresolvableNodes: Object.fromEntries(names.map((node) => [node, FITS])) };
  }

  #hear(line: string): void {
    const [, pod, rule, node, score] = SCORE_LINE.exec(line) ?? [];
    if (!pod || !rule || !node || score === '0') return;
    const byNode = this.#scores.get(pod) ?? {};
    this.#scores.set(pod, { ...byNode, [node]: { ...byNode[node], [rule]: Number(score) } });
  }
}
