// The Pod Security Standards, at the level that a namespace enforces.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { fieldsOf } from '../../../cluster/model/field-coverage.ts';
import { SAFE_SYSCTLS } from '../../../cluster/model/pods/sysctls.ts';
import type { Labels } from '../../../cluster/model/selector.ts';
import { Field } from '../../../util/field.ts';
import { words } from '../../../util/text.ts';
import { containersOf } from './defaults.ts';
import type { LateRefusal } from './refusal.ts';

const ENFORCE = 'pod-security.kubernetes.io/enforce';
const DEFAULT_CAPABILITIES = words(
  'AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT',
);
const RESTRICTED_VOLUMES = words(
  'name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret',
);
const CONFINED = ['RuntimeDefault', 'Localhost'];

interface Subject {
  readonly annotations: Labels;
  readonly spec: Field;
  readonly containers: readonly Field[];
  /** The security contexts of the pod, of its containers, and of both. */
  readonly ofPod: Field;
  readonly ofContainers: readonly Field[];
  readonly ofAll: readonly Field[];
  /** The release of the standards. */
  readonly minor: number;
  readonly isWindows: boolean;
  /** Root in a user namespace is no root on the node. */
  readonly isUserMapped: boolean;
}

/** By what a pod that breaks it is said to have. */
type Controls = Readonly<Record<string, (subject: Subject) => boolean>>;

const addsBeyond = (allowed: readonly string[], contexts: readonly Field[]): boolean =>
  contexts.some((each) =>
    each
      .at('capabilities')
      .at('add')
      .texts()
      .some((name) => !allowed.includes(name)),
  );
const isUnconfined = (profile: Field): boolean => profile.present && !CONFINED.includes(profile.at('type').text());
const unmasksProc = (contexts: readonly Field[]): boolean =>
  contexts.some((each) => each.at('procMount').text('Default') !== 'Default');

function probesHost(container: Field): boolean {
  const probes = words('livenessProbe readinessProbe startupProbe').map((key) => container.at(key));
  const hooks = words('postStart preStop').map((key) => container.at('lifecycle').at(key));
  return [...probes, ...hooks].some(
    (each) => each.at('httpGet').at('host').text() + each.at('tcpSocket').at('host').text() !== '',
  );
}

const BASELINE: Controls = {
  'host namespaces': ({ spec }) => words('hostNetwork hostPID hostIPC').some((key) => spec.at(key).flag()),
  'a privileged container': ({ ofContainers }) => ofContainers.some((each) => each.at('privileged').flag()),
  'a Windows host process': ({ ofAll }) => ofAll.some((each) => each.at('windowsOptions').at('hostProcess').flag()),
  'capabilities beyond the default': ({ ofContainers }) => addsBeyond(DEFAULT_CAPABILITIES, ofContainers),
  'a hostPath volume': ({ spec }) =>
    spec
      .at('volumes')
      .items()
      .some((volume) => volume.at('hostPath').present),
  'a hostPort': ({ containers }) =>
    containers.some((each) =>
      each
        .at('ports')
        .items()
        .some((port) => port.at('hostPort').integer() !== 0),
    ),
  'a probe or hook with a host': ({ containers, minor }) => minor >= 34 && containers.some(probesHost),
  'an unconfined AppArmor profile': ({ ofAll, annotations }) =>
    ofAll.some((each) => isUnconfined(each.at('appArmorProfile'))) ||
    [...annotations].some(
      ([key, value]) => key.startsWith('container.apparmor.') && !/^(?:|runtime\/default|localhost\/.*)$/.test(value),
    ),
  'an unconfined seccomp profile': ({ ofAll, minor }) =>
    minor >= 19 && ofAll.some((each) => isUnconfined(each.at('seccompProfile'))),
  'SELinux options of its own': ({ ofAll, minor }) =>
    ofAll.some((each) => {
      const [type, user, role] = words('type user role').map((key) => each.at('seLinuxOptions').at(key).text());
      const types = [
        '',
        ...words(`container_t container_init_t container_kvm_t ${minor >= 31 ? 'container_engine_t' : ''}`),
      ];
      return !types.includes(type ?? '') || user !== '' || role !== '';
    }),
  'an unmasked /proc': ({ ofContainers, isUserMapped }) => !isUserMapped && unmasksProc(ofContainers),
  'an unsafe sysctl': ({ ofPod, minor }) =>
    ofPod
      .at('sysctls')
      .items()
      .some((each) => (SAFE_SYSCTLS.get(each.at('name').text()) ?? Infinity) > minor),
};

const RESTRICTED: Controls = {
  ...BASELINE,
  'an unmasked /proc': ({ ofContainers }) => unmasksProc(ofContainers),
  'a volume of a restricted type': ({ spec }) =>
    spec
      .at('volumes')
      .items()
      .some((volume) => fieldsOf('Volume').some((key) => volume.at(key).present && !RESTRICTED_VOLUMES.includes(key))),
  'no allowPrivilegeEscalation: false': ({ ofContainers, minor, isWindows }) =>
    minor >= 8 && !isWindows && ofContainers.some((each) => each.at('allowPrivilegeEscalation').value !== false),
  'no runAsNonRoot: true': ({ ofPod, ofContainers, isUserMapped }) =>
    !isUserMapped &&
    (ofPod.at('runAsNonRoot').value === false ||
      ofContainers.some((each) => (each.at('runAsNonRoot').value ?? ofPod.at('runAsNonRoot').value) !== true)),
  'runAsUser: 0': ({ ofAll, minor, isUserMapped }) =>
    minor >= 23 && !isUserMapped && ofAll.some((each) => each.at('runAsUser').value === 0),
  'no seccompProfile': ({ ofPod, ofContainers, minor, isWindows }) =>
    minor >= 19 &&
    !isWindows &&
    !ofPod.at('seccompProfile').present &&
    ofContainers.some((each) => !each.at('seccompProfile').present),
  'capabilities that are not all dropped': ({ ofContainers, minor, isWindows }) =>
    minor >= 22 &&
    !isWindows &&
    (addsBeyond(['NET_BIND_SERVICE'], ofContainers) ||
      ofContainers.some((each) => !each.at('capabilities').at('drop').texts().includes('ALL'))),
};

/** The controls that a pod breaks by leaving something out. */
const OMISSIONS = /^no |not all dropped$/;

export function enforcesPodSecurity(namespace: string, cluster: Cluster): boolean {
  return (cluster.namespaceLabels(namespace).get(ENFORCE) ?? 'privileged') !== 'privileged';
}

/** Why the pod's namespace refuses it, if it does. The API server's own defaults and exemptions cannot be seen. */
export function podSecurityRefusal(pod: Field, namespace: string, cluster: Cluster): LateRefusal | undefined {
  if (!enforcesPodSecurity(namespace, cluster)) return undefined;
  const labels = cluster.namespaceLabels(namespace);
  const [, pinned = Infinity] = /^v1\.(\d+)$/.exec(labels.get(`${ENFORCE}-version`) ?? '') ?? [];
  const minor = Math.min(Number(pinned), cluster.features.minor);
  const spec = pod.at('spec');
  const containers = containersOf(spec);
  const [ofPod, ofContainers] = [spec.at('securityContext'), containers.map((each) => each.at('securityContext'))];
  const subject: Subject = {
    annotations: pod.at('metadata').at('annotations').textMap(),
    spec,
    containers,
    ofPod,
    ofContainers,
    ofAll: [ofPod, ...ofContainers],
    minor,
    isWindows: minor >= 25 && spec.at('os').at('name').value === 'windows',
    isUserMapped: minor >= 35 && spec.at('hostUsers').value === false,
  };
  const level = labels.get(ENFORCE) === 'baseline' ? 'baseline' : 'restricted';
  const broken = Object.entries(level === 'baseline' ? BASELINE : RESTRICTED).flatMap(([what, breaks]) =>
    breaks(subject) ? what : [],
  );
  if (broken.length === 0) return undefined;
  return {
    reason: `the namespace ${namespace} enforces the PodSecurity level ${level}, and the pod has ${broken.join(', ')}`,
    isMendedIn: broken.every((what) => OMISSIONS.test(what)) ? (running) => running.setsRestrictions : undefined,
  };
}
