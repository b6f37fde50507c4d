import type { NodeInfo } from '../../cache/node-info.ts';
import { ANY_IP, type HostPort, type Pod } from '../../model/pod.ts';
import { type Filter, type Rule, rejectWhenFound, resolvable, withoutArgs } from '../rule.ts';
import type { Change, Suggestions } from '../suggestion.ts';

const PORT_TAKEN = resolvable("node(s) didn't have free ports for the requested pod ports");

function portsClash(a: HostPort, b: HostPort): boolean {
  return a.port === b.port && a.protocol === b.protocol && (a.ip === b.ip || a.ip === ANY_IP || b.ip === ANY_IP);
}

const filter: Filter = ({ hostPorts }) => {
  if (hostPorts.length === 0) return undefined;
  const takenBy = (other: Pod): HostPort | undefined =>
    hostPorts.find((wanted) => other.hostPorts.some((used) => portsClash(wanted, used)));
  const portsAreFree = rejectWhenFound(
    PORT_TAKEN,
    (node) => node.portUsers.find(takenBy),
    (other) => `host port ${takenBy(other)?.port}/${takenBy(other)?.protocol} is taken by ${other.key}`,
  );
  return { ...portsAreFree, suggest: (node) => suggest(hostPorts, node) };
};

function suggest(hostPorts: readonly HostPort[], node: NodeInfo): Suggestions {
  const used = node.portUsers.flatMap((other) => other.hostPorts);
  const giveUp = ({ port }: HostPort): Change => ({
    json: { type: 'dropHostPort', port },
    description: `give up host port ${port}`,
    toPod: (pod) => ({ ...pod, hostPorts: pod.hostPorts.filter((each) => each.port !== port) }),
  });
  return [hostPorts.filter((wanted) => used.some((other) => portsClash(wanted, other))).map(giveUp)];
}

export const nodePorts: Rule = {
  name: 'NodePorts',
  aliases: ['PodFitsHostPorts', 'PodFitsHostPort', 'PodFitsPorts'],
  description: "Refuses a node on which one of the pod's host ports is in use.",
  filter: { ...withoutArgs(filter), atBind: true },
};
