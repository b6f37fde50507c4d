import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { ANY_IP, type HostPort, type Pod } from '../../../cluster/model/pods/pod.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { type Filter, type Rule, rejectWhenFound, resolvable, withFeatures } from '../rule.ts';

const PORT_TAKEN = resolvable("node(s) didn't have free ports for the requested pod ports");

function portsClash(a: HostPort, b: HostPort): boolean {
  return a.port === b.port && a.protocol === b.protocol && (a.ip === b.ip || a.ip === ANY_IP || b.ip === ANY_IP);
}

function createFilter({ countsSidecarPorts }: Features): Filter {
  const portsOf = ({ hostPorts }: Pod): readonly HostPort[] =>
    countsSidecarPorts ? hostPorts : hostPorts.filter(({ ofSidecar }) => !ofSidecar);
  return (pod) => {
    const ports = portsOf(pod);
    if (ports.length === 0) return undefined;
    const isTakenBy = (other: Pod, wanted: HostPort): boolean =>
      portsOf(other).some((used) => portsClash(wanted, used));
    const takenBy = (other: Pod): HostPort | undefined => ports.find((wanted) => isTakenBy(other, wanted));
    const portsAreFree = rejectWhenFound(
      PORT_TAKEN,
      (node) => node.portUsers.find(takenBy),
      (other) => `host port ${takenBy(other)?.port}/${takenBy(other)?.protocol} is taken by ${other.key}`,
    );
    const taken = (node: NodeInfo): HostPort[] =>
      ports.filter((wanted) => node.portUsers.some((other) => isTakenBy(other, wanted)));
    return {
      ...portsAreFree,
      reads: ports,
      suggest: (node) => [taken(node).map(({ port }) => ({ type: 'dropHostPort', port }))],
    };
  };
}

export const nodePorts: Rule = {
  name: 'NodePorts',
  aliases: ['PodFitsHostPorts', 'PodFitsHostPort', 'PodFitsPorts'],
  description: "Refuses a node on which one of the pod's host ports is in use.",
  filter: { ...withFeatures(createFilter), phases: ['bind'] },
};
