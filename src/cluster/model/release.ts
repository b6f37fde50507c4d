// How kube-scheduler differs from one release to the next. Rules read these features, and never a version.
import { InputError } from '../../util/errors.ts';
import { nearest } from '../../util/spelling.ts';
import { quote } from '../../util/text.ts';

/** The first release that has each feature on by default. A name with a capital is that of its feature gate. */
const SINCE = {
  countsVolumeAttachments: '1.32',
  scoresPlacedSidecars: '1.32',
  reportsUnnamedNodes: '1.32',
  InPlacePodVerticalScaling: '1.33',
  balanceSkipsEmptyPods: '1.33',
  namesVolumeInAffinityReason: '1.33',
  oversizedIsUnresolvable: '1.34',
  testsNamespaceWithoutLabels: '1.34',
  countsSidecarPorts: '1.34',
  rewordsClaimInUse: '1.34',
  hidesTaintInReason: '1.34.2',
  scoresDeviceAlternatives: '1.35',
  skipsBrokenPools: '1.35',
  balanceScoresTheChange: '1.36',
  scoresImageVolumes: '1.36',
  scoresDeviceResources: '1.36',
  alwaysMigratesPortworx: '1.36',
  DRAExtendedResource: '1.36',
  NodeDeclaredFeatures: '1.36',
  imageVolumesCountAsContainers: '1.37',
  resizeTakesMaxOfSums: '1.37',
  StorageCapacityScoring: '1.37',
  VolumeLimitScaling: '1.37',
  fullSharedDeviceFailsAll: '1.37',
  taintRuleNeedsSelector: '1.38',
  /** It is off in every release that berth knows. */
  TaintTolerationComparisonOperators: '1.38',
  /** Any of kube-scheduler's rules may have changed. */
  newerThanKnown: '1.38',
} as const;

export type Features = Readonly<Record<keyof typeof SINCE, boolean>> & {
  /** For what Kubernetes itself defines by release, such as the Pod Security levels. */
  readonly minor: number;
  /** Nothing has said which release it is. */
  readonly isAssumed: boolean;
};

export const DEFAULT_RELEASE = '1.34';
/** The API server drops their fields while they are off, so the objects themselves tell. */
const SHOWN_BY_OBJECTS = ['DRAConsumableCapacity', 'DRAPartitionableDevices', 'DRADeviceTaints', 'DRADeviceTaintRules'];
export const FEATURE_GATES: readonly string[] = [
  ...Object.keys(SINCE).filter((name) => /^[A-Z]/.test(name)),
  ...SHOWN_BY_OBJECTS,
];

/** Which kube-scheduler berth follows. */
export interface ReleaseChoice {
  /** Such as `1.32` or `v1.32.4-eks-1`. By default the API server's, then the snapshot's, then 1.34. */
  readonly kubeVersion?: string;
  /** kube-scheduler's feature gates that are not at their default. */
  readonly featureGates?: Readonly<Record<string, boolean>>;
}

/** A number that orders releases. One without a patch stands for its latest patch, unless `patch` says otherwise. */
function ordinalOf(version: string, patch = 999): number {
  const [, minor, given] = /^v?1\.(\d{1,3})(?:\.(\d{1,3}))?(?:[-+].*)?$/.exec(version.trim()) ?? [];
  if (minor === undefined)
    throw new InputError(`${quote(version)} is no Kubernetes version; write it as 1.34 or 1.34.3`);
  return 1000 * Number(minor) + Number(given ?? patch);
}

export function featuresOf({ kubeVersion, featureGates = {} }: ReleaseChoice, found?: string): Features {
  const release = ordinalOf(kubeVersion ?? found ?? DEFAULT_RELEASE);
  // kube-scheduler's own list may be passed on, so only a slip for a gate that berth follows is refused.
  for (const name of Object.keys(featureGates)) {
    const meant = nearest(name, FEATURE_GATES, 2) ?? name;
    if (meant !== name) throw new InputError(`there is no feature gate ${quote(name)}; did you mean ${meant}?`);
  }
  const entries = Object.entries(SINCE).map(([name, since]) => [
    name,
    (FEATURE_GATES.includes(name) ? featureGates[name] : undefined) ?? release >= ordinalOf(since, 0),
  ]);
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- there is one entry for each key of SINCE
  return {
    ...Object.fromEntries(entries),
    minor: Math.floor(release / 1000),
    isAssumed: (kubeVersion ?? found) === undefined,
  } as Features;
}

export const DEFAULT_FEATURES = featuresOf({});
