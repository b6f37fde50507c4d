import { NO_ENTRIES, increment } from '../util/collections.ts';
import type { Field } from '../util/field.ts';
import { type MilliList, type Resources, readMilliList, roundUp } from './resources.ts';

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

/** During an in-place resize a container holds the larger of its old and new requests, unless the new cannot be had. */
function readRequests(spec: Field, status: Field): ContainerAmounts[] {
  const statuses = [...status.at('containerStatuses').items(), ...status.at('initContainerStatuses').items()];
  const infeasible = status
    .at('conditions')
    .items()
    .some((item) => item.at('type').value === 'PodResizePending' && item.at('reason').value === 'Infeasible');
  return readContainerAmounts(spec, (container, role) => {
    // The API server fills requests in from limits; a file written by hand has not been through it.
    const wanted = overlay(
      readMilliList(container.at('resources').at('limits')),
      readMilliList(container.at('resources').at('requests')),
    );
    const name = container.at('name').value;
    const current = role === 'init' ? undefined : statuses.find((item) => item.at('name').value === name);
    if (!current?.at('resources').present) return wanted;
    const actual = readMilliList(current.at('resources').at('requests'));
    const held = max(actual, readMilliList(current.at('allocatedResources')));
    return infeasible ? held : max(wanted, held);
  });
}

function readPodLevel(field: Field): MilliList {
  return field.present ? new Map([...readMilliList(field)].filter(([name]) => isPodLevelResource(name))) : NO_ENTRIES;
}

function overlay(base: MilliList, top: MilliList): MilliList {
  if (top.size === 0 || base.size === 0) return top.size === 0 ? base : top;
  return new Map([...base, ...top]);
}

export function readPodResources(spec: Field, status: Field): PodResources {
  const containers = readRequests(spec, status);
  const overhead = readMilliList(spec.at('overhead'));
  const podLevel = readPodLevel(spec.at('resources').at('requests'));
  const requested = overlay(peakOf(containers), podLevel);
  const requests = roundUp(sum(requested, overhead));

  const complete = containers.every(({ amounts }) => amounts.has('cpu') && amounts.has('memory'));
  const scored = (defaults: MilliList, top: MilliList): Resources =>
    roundUp(sum(overlay(peakOf(containers, defaults), top), overhead));
  const scoredWhenIncoming = complete && podLevel.size === 0 ? requests : scored(SCORING_DEFAULTS, NO_ENTRIES);
  const unnamed = (): MilliList =>
    new Map([...SCORING_DEFAULTS].filter(([name]) => !requested.has(name) && !overhead.has(name)));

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
    scoredWhenPlaced: podLevel.size === 0 ? scoredWhenIncoming : scored(unnamed(), podLevel),
    scoredWhenIncoming,
    bestEffort: [requested, limited].every((list) => !list.get('cpu') && !list.get('memory')),
  };
}
