// What must be true after any fault. Room and rules are worked out from the API server's objects, without berth's engine.
import { expect } from 'vitest';
import type { Explanation } from '../../src/analysis/diagnosis/explanation.ts';
import { parseMilli } from '../../src/cluster/model/resources/quantity.ts';
import { Field } from '../../src/util/field.ts';
import type { BerthClient } from './berth-client.ts';
import { EmbeddedBerth } from './embedded-berth.ts';
import { type Manifest, pod } from './objects.ts';
import { until } from './processes.ts';
import type { Stage } from './stage.ts';

export interface Rules {
  /** The policy file that the berth under test follows. */
  readonly policyFile?: string;
  /** A hard rule of that policy: whether the pod may be on the node beside the others. */
  readonly allows?: (pod: Manifest, node: Manifest, others: readonly Manifest[]) => boolean;
}

const milli = (field: Field): number => parseMilli(field.text('0')) ?? Number.NaN;
const specOf = (manifest: Manifest): Field => Field.root(manifest).at('spec');

function requestOf(each: Manifest, resource: string): number {
  const amounts = specOf(each)
    .at('containers')
    .list((container) => milli(container.at('resources').at('requests').at(resource)));
  return resource === 'pods' ? 1000 : amounts.reduce((sum, amount) => sum + amount, 0);
}

/** The tests use anti-affinity only by host and by the label `app`. */
function shuns(one: Manifest, other: Manifest): boolean {
  const terms = specOf(one).at('affinity').at('podAntiAffinity').at('requiredDuringSchedulingIgnoredDuringExecution');
  return terms
    .items()
    .some((term) => term.at('labelSelector').at('matchLabels').at('app').text() === other.metadata.labels?.app);
}

function obstacle(one: Manifest, node: Manifest, pods: readonly Manifest[], { allows }: Rules): string | undefined {
  const others = pods.filter((other) => other !== one && other.spec?.nodeName === node.metadata.name);
  for (const resource of ['cpu', 'memory', 'pods']) {
    const requested = [one, ...others].reduce((sum, each) => sum + requestOf(each, resource), 0);
    if (!(requested <= milli(Field.root(node).at('status').at('allocatable').at(resource))))
      return `too little ${resource}`;
  }
  if (others.some((other) => shuns(one, other) || shuns(other, one))) return 'anti-affinity';
  return allows && !allows(one, node, others) ? 'the policy' : undefined;
}

async function survey({ plane }: Stage, rules: Rules): Promise<{ broken: string[]; stranded: string[] }> {
  const [nodes, pods] = await Promise.all([plane.list('v1', 'Node'), plane.pods()]);
  const [broken, stranded]: [string[], string[]] = [[], []];
  for (const each of pods) {
    const { name } = each.metadata;
    if (each.spec?.nodeName) {
      const node = nodes.find(({ metadata }) => metadata.name === each.spec?.nodeName);
      const problem = node ? obstacle(each, node, pods, rules) : 'no such node';
      if (problem) broken.push(`${name} on ${each.spec.nodeName}: ${problem}`);
    } else if (nodes.some((node) => !obstacle(each, node, pods, rules))) {
      stranded.push(name);
    }
  }
  return { broken, stranded };
}

/** A pod that fits nowhere is told how much is free on each node, which shows what berth counts there. */
async function stateOf(server: BerthClient): Promise<unknown> {
  const probe = pod('probe', { cpu: '100000', memory: '100000Gi' });
  const { nodes } = await server.call<Explanation>('explain', { pod: probe });
  const sizes = (await server.send('/metrics')).text.split('\n').filter((line) => line.startsWith('berth_cache_size'));
  return { sizes, nodes: Object.fromEntries(nodes.map(({ name, failures }) => [name, failures])) };
}

/** Call it as the fault ends: the 30 seconds count from then. Returns pod name to node name. */
export async function expectInvariants(
  stage: Stage,
  server: BerthClient,
  rules: Rules = {},
): Promise<Record<string, string>> {
  await until(
    'every pod that fits to be placed',
    async () => {
      const { stranded } = await survey(stage, rules);
      if (stranded.length > 0) throw new Error(stranded.join(', '));
      return true;
    },
    30,
    200,
  );
  const policy = rules.policyFile === undefined ? [] : ['--policy', rules.policyFile];
  // Under a scheduler name that no pod has, it wakes none on behalf of the berth under test.
  const args = ['--kubeconfig', stage.plane.kubeconfig, '--scheduler-name', 'nobody', ...policy];
  const fresh = stage.keep(await EmbeddedBerth.start(args));
  const patience = { timeout: 20_000, interval: 100 };
  await expect.poll(() => server.metric('berth_holds'), patience).toBe(0);
  await expect.poll(() => server.metric('berth_bindings_in_doubt'), patience).toBe(0);
  const expected = await stateOf(fresh);
  await expect.poll(() => stateOf(server), patience).toEqual(expected);
  expect(await survey(stage, rules)).toEqual({ broken: [], stranded: [] });
  expect(server.lines.filter((line) => line.includes('internal error'))).toEqual([]);
  return stage.plane.placed();
}
