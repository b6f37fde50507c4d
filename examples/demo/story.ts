// What both forms of the demo share.
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loadManifests } from '../../src/analysis/manifests/files.ts';
import { readSnapshot } from '../../src/cluster/snapshot/dump.ts';
import { berth } from '../../test/support/berth.ts';
import type { Manifest } from '../../test/support/objects.ts';
import { podsFor } from '../../test/support/workload-pods.ts';

export function example(name: string): string {
  return relative(process.cwd(), fileURLToPath(new URL(`../${name}`, import.meta.url)));
}

export function heading(text: string): void {
  console.log(`\n== ${text}`);
}

/** No controller runs until the last step of the demo, so it makes each workload's pods itself. */
export async function podsOf(file: string): Promise<Manifest[]> {
  const snapshot = await readSnapshot(example('snapshot.yaml'));
  return podsFor(await loadManifests([example(file)]), snapshot).map(({ pod, json }) => {
    const { name, namespace, controller } = pod;
    const ownerReferences = controller && [{ ...controller, uid: controller.name, controller: true }];
    const metadata = { name, namespace, labels: Object.fromEntries(pod.labels), ownerReferences };
    return { apiVersion: 'v1', kind: 'Pod', metadata, spec: json.at('spec').object() };
  });
}

export function showPod({ metadata }: Manifest, node: string | undefined, remark: string): void {
  console.log(`${`${metadata.namespace}/${metadata.name}`.padEnd(18)} ${(node ?? '-').padEnd(6)} ${remark}`);
}

export async function showCommand(...args: readonly string[]): Promise<void> {
  const { code, stdout, stderr } = await berth(args, { env: process.stdout.isTTY ? { FORCE_COLOR: '1' } : {} });
  if (code !== 0 && code !== 1) throw new Error(stderr);
  process.stdout.write(stdout);
}
