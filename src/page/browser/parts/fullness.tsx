import type { VNode } from 'preact';

/** Where each shade begins, in percent. The style has a colour for each. */
const STEPS = [0, 25, 50, 75, 90];

export function shadeOf(percent: number): string {
  return `shade-${STEPS.findLastIndex((step) => percent >= step)}`;
}

export function Meter({ percent }: { readonly percent: number }): VNode {
  return (
    <span class="meter">
      <span>
        <i class={shadeOf(percent)} style={{ width: `${Math.min(100, percent)}%` }} />
      </span>
      {percent}%
    </span>
  );
}

export function Scale(): VNode {
  return (
    <p class="key">
      {STEPS.map((step, index) => (
        <span>
          <i class={shadeOf(step)} />
          {index + 1 < STEPS.length ? `${step}–${(STEPS[index + 1] ?? 0) - 1}%` : `${step}% or more`}
        </span>
      ))}
      <span>
        <i class="shade-0 cordoned" />
        cordoned
      </span>
      <span>
        <i class="shade-0 unready" />
        not ready, or under pressure
      </span>
    </p>
  );
}
