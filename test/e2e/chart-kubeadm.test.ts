import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { BerthServer, ROOT, berth } from '../support/berth.ts';
import { Authority } from '../support/certificates.ts';
import { parseManifests } from '../support/helm.ts';
import { node, pod } from '../support/objects.ts';
import { Scratch, freePort, run } from '../support/processes.ts';
import { KUBE_VERSION, hasProgram, has, program } from '../support/programs.ts';
import { Scheduler } from '../support/scheduler.ts';
import { useStage } from '../support/stage.ts';

const EXAMPLE = join(ROOT, 'examples', 'kubeadm');
const KUBECONFIG = '/etc/kubernetes/scheduler.conf';

const read = (name: string) => readFileSync(join(EXAMPLE, name), 'utf8');

/** With the version and the runtime given, a dry run of this phase only writes a file. */
async function staticPod() {
  const scratch = new Scratch();
  const init = {
    apiVersion: 'kubeadm.k8s.io/v1beta4',
    kind: 'InitConfiguration',
    localAPIEndpoint: { advertiseAddress: '192.0.2.1' },
    nodeRegistration: { name: 'control', criSocket: `unix://${scratch.path}/none` },
    patches: { directory: join(EXAMPLE, 'patches') },
  };
  const cluster = { ...parse(read('cluster-configuration.yaml')), kubernetesVersion: `v${KUBE_VERSION}` };
  const config = scratch.write('kubeadm.yaml', [init, cluster].map((each) => JSON.stringify(each)).join('\n---\n'));
  const args = ['init', 'phase', 'control-plane', 'scheduler', '--dry-run', `--config=${config}`];
  const { code, stderr } = await run(program('kubeadm'), args, { env: { KUBEADM_INIT_DRYRUN_DIR: scratch.path } });
  expect(code, stderr).toBe(0);
  const files = readdirSync(scratch.path, { recursive: true, encoding: 'utf8' });
  return parse(
    readFileSync(join(scratch.path, files.find((file) => file.endsWith('kube-scheduler.yaml')) ?? ''), 'utf8'),
  );
}

describe.skipIf(!has('kubernetes') || !hasProgram('kubeadm'))('the kubeadm example', () => {
  const authority = new Authority('kubernetes');
  const stage = useStage([`--client-ca-file=${authority.root.certFile}`]);

  it('has the configuration that its first line prints', async () => {
    const text = read('scheduler-config.yaml');
    const args = text.slice('# berth '.length, text.indexOf('\n')).split(' ');
    expect(parse((await berth(args, { cwd: EXAMPLE })).stdout)).toEqual(parse(text));
  });

  it("gives kubeadm's static pod a sidecar that binds as system:kube-scheduler", async () => {
    const manifest = await staticPod();
    await stage.plane.api('POST', '/api/v1/namespaces/kube-system/pods?dryRun=All&fieldValidation=Strict', {
      ...manifest,
      status: undefined,
    });
    const [scheduler, sidecar] = manifest.spec.containers;
    expect(scheduler.command).toContain('--config=/etc/kubernetes/berth/scheduler-config.yaml');
    expect(scheduler.livenessProbe.httpGet).toEqual({
      scheme: 'HTTP',
      host: '127.0.0.1',
      port: 8888,
      path: '/healthz/scheduler',
    });

    const { certFile, keyFile } = authority.client('system:kube-scheduler');
    const kubeconfig = stage.plane.kubeconfigFor({ 'client-certificate': certFile, 'client-key': keyFile });
    const port = await freePort();
    const local = (text: string) =>
      text
        .replaceAll(KUBECONFIG, kubeconfig)
        .replace(/(?<=[=:])8888/, String(port))
        .replace('/etc/kubernetes/berth', EXAMPLE);
    await stage.create(parseManifests(read('rbac.yaml')), node('only'));
    stage.keep(await BerthServer.start(sidecar.args.slice(1).map(local), { port }));
    stage.keep(await Scheduler.start(stage.plane, local(read('scheduler-config.yaml'))));
    await stage.create(pod('web'));
    expect(await stage.settle(1, 60)).toEqual({ web: 'only' });
    expect((await stage.plane.pods())[0]?.metadata.annotations).toHaveProperty(['berth/placement']);
  });
});
