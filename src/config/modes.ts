/** In `advise`, berth adds to kube-scheduler's scores. In `decide`, those are off and berth names the winner. */
export const MODES = ['advise', 'decide'] as const;
export type Mode = (typeof MODES)[number];
