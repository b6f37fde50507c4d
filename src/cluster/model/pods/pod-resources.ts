import { NO_ENTRIES, increment } from '../../../util/collections.ts';
import type { Field } from '../../../util/field.ts';
import type { Features } from '../release.ts';
import { type MilliList, type Resources, readMilliList, roundUp } from '../resources/resources.ts';

export interface PodResources {
  readonly requests: Resources;
  readonly limits: Resources;
  /** The part of `requests` that comes from the RuntimeClass. */
  readonly overhead: Resources;
  /** `requests` as scores count them on a node: a container that names no cpu or memory counts a default. */
  readonly scoredWhenPlaced: Resources;
  /** The same for the pod being scheduled, where kube-scheduler overlooks pod-level requests. */
  readonly scoredWhenIncoming: Resources;
  readonly bestEffort: boolean;
}

export interface ContainerAmounts {
  readonly role: 'app' | 'sidecar' | 'init';
  readonly amounts: MilliList;
}

const SCORING_DEFAULTS: MilliList = new Map([
  ['cpu', 100],
  ['memory', 200 * 2 ** 20 * 1000],
]);

export function isSidecar(initContainer: Field): boolean {
  return initContainer.at('restartPolicy').value === 'Always';
}

export function isPodLevelResource(name: string): boolean {
  return name === 'cpu' || name === 'memory' || name.startsWith('hugepages-');
}

function sum(a: MilliList, b: MilliList): MilliList {
  if (a.size === 0 || b.size === 0) return a.size === 0 ? b : a;
  const total = new Map(a);
  for (const [name, milli] of b) increment(total, name, milli);
  return total;
}

function max(a: MilliList, b: MilliList): MilliList {
  if (a.size === 0 || b.size === 0) return a.size === 0 ? b : a;
  const larger = new Map(a);
  for (const [name, milli] of b) larger.set(name, Math.max(milli, larger.get(name) ?? 0));
  return larger;
}

/** The most that the containers need at any moment: while one init container runs, or once all have started. */
export function peakOf(containers: readonly ContainerAmounts[], defaults: MilliList = NO_ENTRIES): MilliList {
  let running: MilliList = NO_ENTRIES;
  let starting: MilliList = NO_ENTRIES;
  for (const { role, amounts } of containers) {
    const withIt = sum(running, defaults.size === 0 ? amounts : new Map([...defaults, ...amounts]));
    if (role === 'init') starting = max(starting, withIt);
    else running = withIt;
  }
  return max(running, starting);
}

/** The cpu and memory that scores counted of a placed pod before 1.32: its sidecars only while it starts. */
function peakWithoutSidecars(containers: readonly ContainerAmounts[]): MilliList {
  const starting = containers.flatMap(({ role, amounts }, index) => {
    const sidecars = containers.slice(0, index).filter((each) => each.role === 'sidecar');
    return role === 'app' ? [] : overlay(SCORING_DEFAULTS, sum(peakOf(sidecars), amounts));
  });
  return starting.reduce(
    max,
    peakOf(
      containers.filter(({ role }) => role === 'app'),
      SCORING_DEFAULTS,
    ),
  );
}

/** Init containers first, in the order in which they start. */
export function readContainerAmounts(
  spec: Field,
  read: (container: Field, role: ContainerAmounts['role']) => MilliList,
): ContainerAmounts[] {
  const withRole = (container: Field, role: ContainerAmounts['role']): ContainerAmounts => ({
    role,
    amounts: read(container, role),
  });
  return [
    ...spec.at('initContainers').list((container) => withRole(container, isSidecar(container) ? 'sidecar' : 'init')),
    ...spec.at('containers').list((container) => withRole(container, 'app')),
  ];
}

/** The API server fills requests in from limits; a file written by hand has not been through it. */
function readWanted(container: Field): MilliList {
  return overlay(
    readMilliList(container.at('resources').at('limits')),
    readMilliList(container.at('resources').at('requests')),
  );
}

/** What the kubelet has set aside for a container or a whole pod, and what is in effect. */
function readHeld(status: Field): [allocated: MilliList, actual: MilliList] {
  return [readMilliList(status.at('allocatedResources')), readMilliList(status.at('resources').at('requests'))];
}

/**
 * During an in-place resize a pod holds the larger of its old and new requests, unless the new cannot be had. Returns
 * the versions of its containers, of which the largest counts.
 */
function readRequests(spec: Field, status: Field, infeasible: boolean, features: Features): ContainerAmounts[][] {
  const statuses = features.InPlacePodVerticalScaling
    ? [...status.at('containerStatuses').items(), ...status.at('initContainerStatuses').items()]
    : [];
  const version = (
    choose: (wanted: MilliList, allocated: MilliList, actual: MilliList) => MilliList,
  ): ContainerAmounts[] =>
    readContainerAmounts(spec, (container, role) => {
      const name = container.at('name').value;
      const current = role === 'init' ? undefined : statuses.find((item) => item.at('name').value === name);
      const isReported =
        current?.at('resources').present ||
        (features.resizeTakesMaxOfSums && current?.at('allocatedResources').present);
      return current && isReported ? choose(readWanted(container), ...readHeld(current)) : readWanted(container);
    });
  if (!features.resizeTakesMaxOfSums || statuses.length === 0)
    return [version((wanted, allocated, actual) => max(infeasible ? NO_ENTRIES : wanted, max(allocated, actual)))];

  const firstOf = (...lists: MilliList[]): MilliList => lists.find(({ size }) => size > 0) ?? NO_ENTRIES;
  const ofPod = readHeld(status);
  const held = ofPod.every(({ size }) => size > 0)
    ? ofPod.map((amounts): ContainerAmounts[] => [{ role: 'app', amounts }])
    : [
        version((wanted, allocated) => firstOf(allocated, infeasible ? NO_ENTRIES : wanted)),
        version((wanted, allocated, actual) => firstOf(actual, allocated, infeasible ? NO_ENTRIES : wanted)),
      ];
  return infeasible ? held : [version((wanted) => wanted), ...held];
}

function readPodLevelRequests(spec: Field, status: Field, infeasible: boolean): MilliList {
  const wanted = readPodLevel(spec.at('resources').at('requests'));
  if (wanted.size === 0 || !status.at('resources').present) return wanted;
  const held = max(...readHeld(status));
  return new Map(Array.from(wanted, ([name, milli]) => [name, Math.max(infeasible ? 0 : milli, held.get(name) ?? 0)]));
}

function readPodLevel(field: Field): MilliList {
  return field.present ? new Map([...readMilliList(field)].filter(([name]) => isPodLevelResource(name))) : NO_ENTRIES;
}

function overlay(base: MilliList, top: MilliList): MilliList {
  if (top.size === 0 || base.size === 0) return top.size === 0 ? base : top;
  return new Map([...base, ...top]);
}

export function readPodResources(spec: Field, status: Field, features: Features): PodResources {
  const infeasible = status
    .at('conditions')
    .items()
    .some((item) => item.at('type').value === 'PodResizePending' && item.at('reason').value === 'Infeasible');
  const versions = readRequests(spec, status, infeasible, features);
  const peak = (defaults?: MilliList): MilliList =>
    versions.map((containers) => peakOf(containers, defaults)).reduce(max);
  const overhead = readMilliList(spec.at('overhead'));
  const podLevel = readPodLevelRequests(spec, status, infeasible);
  const requested = overlay(peak(), podLevel);
  const requests = roundUp(sum(requested, overhead));

  const complete = versions.every((containers) =>
    containers.every(({ amounts }) => amounts.has('cpu') && amounts.has('memory')),
  );
  const scored = (defaults: MilliList, top: MilliList): Resources =>
    roundUp(sum(overlay(peak(defaults), top), overhead));
  const scoredWhenIncoming = complete && podLevel.size === 0 ? requests : scored(SCORING_DEFAULTS, NO_ENTRIES);
  const unnamed = (): MilliList =>
    new Map([...SCORING_DEFAULTS].filter(([name]) => !requested.has(name) && !overhead.has(name)));

  const scoredWhenPlaced = (): Resources => {
    const [containers = []] = versions;
    if (!features.scoresPlacedSidecars && containers.some(({ role }) => role === 'sidecar'))
      return { ...roundUp(sum(peakWithoutSidecars(containers), overhead)), other: requests.other };
    return podLevel.size === 0 ? scoredWhenIncoming : scored(unnamed(), podLevel);
  };

  const limited = overlay(
    peakOf(readContainerAmounts(spec, (container) => readMilliList(container.at('resources').at('limits')))),
    readPodLevel(spec.at('resources').at('limits')),
  );
  // Overhead does not turn "no limit" into a limit.
  const limitedOverhead = overhead.size === 0 ? overhead : new Map([...overhead].filter(([name]) => limited.get(name)));
  return {
    requests,
    limits: roundUp(sum(limited, limitedOverhead)),
    overhead: roundUp(overhead),
    scoredWhenPlaced: scoredWhenPlaced(),
    scoredWhenIncoming,
    bestEffort: [requested, limited].every((list) => !list.get('cpu') && !list.get('memory')),
  };
}
