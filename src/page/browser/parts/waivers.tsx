import type { VNode } from 'preact';
import { WAIVERS, WAIVER_FLAGS, type Waiver } from '../../../analysis/rebalance/waivers.ts';
import { useRoute } from '../route.ts';

const LABELS: Readonly<Record<Waiver, string>> = {
  downtime: 'Allow downtime',
  lessSpread: 'Allow less spread',
  toSpot: 'Allow more on spot',
};

/** Returns those of the offered waivers that the address gives, and the boxes that set them. */
export function useWaivers(offered: readonly Waiver[] = WAIVERS): [Waiver[], VNode] {
  const [route, refine] = useRoute();
  const given = offered.filter((waiver) => route[waiver] === 'true');
  return [
    given,
    <p class="controls">
      {offered.map((waiver) => (
        <label key={waiver} title={WAIVER_FLAGS[waiver]}>
          <input
            type="checkbox"
            checked={given.includes(waiver)}
            onChange={({ currentTarget }) => refine({ [waiver]: currentTarget.checked ? 'true' : undefined })}
          />
          {LABELS[waiver]}
        </label>
      ))}
    </p>,
  ];
}
