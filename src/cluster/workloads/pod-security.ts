// The settings that meet every Pod Security level, for pods whose own settings berth cannot see.

export const COMPLIANT_POD = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
export const COMPLIANT_CONTAINER = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
