import { type Filter, type Rule, rejectWhenFound, unresolvable, withFeatures } from '../rule.ts';

const LACKS_FEATURE = unresolvable("node(s) didn't match Pod's required features");

const filter: Filter = ({ neededFeatures }) => {
  if (neededFeatures.length === 0) return undefined;
  const hasAll = rejectWhenFound(
    LACKS_FEATURE,
    ({ object }) => neededFeatures.find((feature) => !object.declaredFeatures.includes(feature)),
    (feature) => `its kubelet does not declare ${feature}`,
  );
  return { ...hasAll, reads: neededFeatures };
};

export const nodeDeclaredFeatures: Rule = {
  name: 'NodeDeclaredFeatures',
  description: 'From Kubernetes 1.36, refuses a node whose kubelet lacks a feature that the pod uses.',
  filter: {
    ...withFeatures(({ NodeDeclaredFeatures }) => (NodeDeclaredFeatures ? filter : () => undefined)),
    phases: ['bind'],
  },
};
