// The keys of a pod's spec, as of the newest release that berth knows. Any other may change where a pod can go.
import { isObject } from '../../util/field.ts';
import { PREFERRED, REQUIRED } from './affinity.ts';

const words = (text: string): string[] => text.split(/\s+/);

const SELECTOR = words('matchLabels matchExpressions');
const STAGES = [REQUIRED, PREFERRED];
const POD_TERM = words('labelSelector topologyKey namespaces namespaceSelector matchLabelKeys mismatchLabelKeys');
const NODE_TERM = words('matchExpressions matchFields');

/** Under each of these keys, all that there are. */
export const PLACEMENT_KEYS: Readonly<Record<string, readonly string[]>> = {
  resources: words('requests limits claims'),
  tolerations: words('key operator value effect tolerationSeconds'),
  affinity: words('nodeAffinity podAffinity podAntiAffinity'),
  nodeAffinity: STAGES,
  podAffinity: STAGES,
  podAntiAffinity: STAGES,
  [REQUIRED]: ['nodeSelectorTerms', ...POD_TERM],
  [PREFERRED]: words('weight preference podAffinityTerm'),
  podAffinityTerm: POD_TERM,
  nodeSelectorTerms: NODE_TERM,
  preference: NODE_TERM,
  topologySpreadConstraints: words(
    'maxSkew topologyKey whenUnsatisfiable labelSelector minDomains matchLabelKeys nodeTaintsPolicy nodeAffinityPolicy',
  ),
  labelSelector: SELECTOR,
  namespaceSelector: SELECTOR,
  matchExpressions: words('key operator values'),
};

const CONTAINER = words(`name image command args workingDir ports envFrom env resources resizePolicy restartPolicy
  restartPolicyRules volumeMounts volumeDevices livenessProbe readinessProbe startupProbe lifecycle terminationMessagePath
  terminationMessagePolicy imagePullPolicy securityContext stdin stdinOnce tty`);

const KEYS = new Map(
  Object.entries({
    ...PLACEMENT_KEYS,
    containers: CONTAINER,
    initContainers: CONTAINER,
    // The fields of gangs are left out, as berth does not follow how kube-scheduler places a gang.
    spec: words(`volumes initContainers containers ephemeralContainers restartPolicy terminationGracePeriodSeconds
      activeDeadlineSeconds dnsPolicy nodeSelector serviceAccountName serviceAccount automountServiceAccountToken nodeName
      hostNetwork hostPID hostIPC shareProcessNamespace securityContext imagePullSecrets hostname subdomain affinity
      schedulerName tolerations hostAliases priorityClassName priority dnsConfig readinessGates runtimeClassName
      enableServiceLinks preemptionPolicy overhead topologySpreadConstraints setHostnameAsFQDN os hostUsers
      schedulingGates resourceClaims resources hostnameOverride`),
  }).map(([key, known]) => [key, new Set(known)]),
);

/** The path of the first key that is not known, without list indexes. */
export function findUnknownField(value: unknown, under = 'spec'): string | undefined {
  const known = KEYS.get(under);
  if (!known) return undefined;
  for (const item of Array.isArray(value) ? value : [value]) {
    for (const [key, inner] of isObject(item) ? Object.entries(item) : []) {
      const path = known.has(key) ? findUnknownField(inner, key) : key;
      if (path !== undefined) return `${under}.${path}`;
    }
  }
  return undefined;
}
