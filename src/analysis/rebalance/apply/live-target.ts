// The live cluster, as --apply reads it.
import { ApiClient } from '../../../cluster/kube/api-client.ts';
import { WatchedCluster } from '../../../cluster/snapshot/cluster-source.ts';
import { readSchedulerSetup } from '../../../config/scheduler-setup.ts';
import type { Warn } from '../../../util/errors.ts';
import type { Runtime } from '../../../util/telemetry/runtime.ts';
import { type OpenOptions, addLoad, openLive } from '../../opening/open.ts';
import type { ApplyTarget } from './apply.ts';

export async function liveTarget(
  api: ApiClient,
  options: OpenOptions & { readonly warn: Warn },
  runtime: Runtime,
): Promise<ApplyTarget> {
  const { warn } = options;
  const scheduler = await readSchedulerSetup(options.schedulerConfig, warn);
  return {
    api,
    open: () => openLive(api, scheduler, options),
    watch(opened, signal) {
      const watched = new WatchedCluster(api, options, runtime);
      let [isStarted, failure]: [boolean, unknown] = [false, undefined];
      watched.start(signal).then(
        () => (isStarted = true),
        (error: unknown) => (failure = error),
      );
      return {
        cluster: watched.cluster,
        problem() {
          if (failure !== undefined) throw failure;
          const silence = watched.informers.behindSince() === undefined ? undefined : 'the watches are behind';
          return watched.informers.problem() ?? (isStarted ? silence : 'the watches have not started');
        },
        async read(namespace) {
          const snapshot = await watched.snapshot(warn, opened.policy.workloadKinds, namespace);
          await addLoad(snapshot, opened.policy.load, api, warn);
          return { ...opened, snapshot };
        },
      };
    },
  };
}
