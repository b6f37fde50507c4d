// The views that take seconds or minutes on a large cluster.
import type { OpenedCluster } from '../analysis/opening/open.ts';
import type { Waivers } from '../analysis/rebalance/waivers.ts';
import { onceEach } from '../util/errors.ts';
import type { Steps } from '../util/steps.ts';
import type { ViewSetting } from './source.ts';
import { costView } from './views/cost.ts';
import { softRulesView } from './views/rules.ts';
import { planView } from './views/what-if.ts';

/** `name` and `waivers` are those of the query. */
export type View = (opened: OpenedCluster, name: string, waivers: Waivers) => Steps<object>;

export const LONG_VIEWS = ['plan', 'preview', 'soft', 'cost'] as const;
export type LongView = (typeof LONG_VIEWS)[number];

export function longView(view: LongView, setting: ViewSetting): View {
  return (opened, _, waivers) => {
    if (view === 'cost') return costView(opened, setting, waivers);
    if (view === 'soft') return softRulesView(opened, setting);
    return planView(opened, setting, view === 'plan' ? waivers : { ...waivers, asIfEnforced: true });
  };
}

export function* withWarnings(view: View, opened: OpenedCluster, name: string, waivers: Waivers): Steps<object> {
  const warnings: string[] = [];
  const found = yield* view({ ...opened, warn: onceEach((each) => warnings.push(each)) }, name, waivers);
  return { ...found, warnings };
}
