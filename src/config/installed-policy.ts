import type { ApiClient } from '../kube/api-client.ts';
import { hasStatus } from '../kube/api-error.ts';
import { readIdentity } from '../model/meta.ts';
import { requirePolicy } from '../policy/parse.ts';
import type { Policy } from '../policy/policy.ts';
import { InputError, type Warn } from '../util/errors.ts';
import { Field } from '../util/field.ts';

/** The chart labels its ConfigMap so. */
const PATH = `/api/v1/configmaps?labelSelector=${encodeURIComponent('berth/policy=true')}`;

export interface Installed {
  readonly policy: Policy;
  readonly schedulerNames: readonly string[];
}

/** The policy of the chart that is installed in the cluster, if one is. */
export async function findInstalledPolicy(api: ApiClient, warn: Warn): Promise<Installed | undefined> {
  let found: readonly Field[];
  try {
    found = Field.root(await api.json({ path: PATH }))
      .at('items')
      .items();
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    warn('you may not list configmaps, so an installed policy cannot be found; pass --policy FILE');
    return undefined;
  }
  const names = found.map((configMap) => `ConfigMap ${readIdentity(configMap, true).key}`);
  const [configMap, second] = found;
  if (second)
    throw new InputError(
      `several policies are installed (${names.join(', ')}); pass the one you mean with --policy FILE`,
    );
  if (!configMap) return undefined;
  const schedulerName = configMap.at('metadata').at('annotations').at('berth/scheduler-name').text();
  return {
    policy: requirePolicy(configMap.at('data').at('policy.yaml').text(), names.join()).policy,
    schedulerNames: schedulerName === '' ? [] : [schedulerName],
  };
}
