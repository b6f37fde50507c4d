import type { VNode } from 'preact';
import type { ScoredNode } from '../../view.ts';
import { NodeLink } from '../parts/links.tsx';

const COLOURS = 8;

/** Each node's total as a bar, with a part for each rule. */
export function Scores({
  best,
  own,
}: {
  readonly best: readonly ScoredNode[];
  readonly own: string | undefined;
}): VNode {
  const givenTo = ({ points }: ScoredNode): ScoredNode['points'] => points.filter(([, amount]) => amount > 0);
  const rules = [...new Set(best.flatMap(givenTo).map(([rule]) => rule))];
  const colourOf = (rule: string): string => `rule-${rules.indexOf(rule) % COLOURS}`;
  const top = Math.max(1, ...best.map(({ total }) => total));
  return (
    <>
      <ol class="scores">
        {best.map((node) => (
          <li key={node.name}>
            <span>
              <NodeLink node={node.name} />
              {node.name === own && ' (its node)'}
            </span>
            <span
              class="bar"
              role="img"
              aria-label={givenTo(node)
                .map((part) => part.join(': '))
                .join(', ')}
            >
              {givenTo(node).map(([rule, amount]) => (
                <i class={colourOf(rule)} style={{ width: `${(100 * amount) / top}%` }} title={`${rule}: ${amount}`} />
              ))}
            </span>
            {node.total}
          </li>
        ))}
      </ol>
      <p class="key">
        {rules.map((rule) => (
          <span>
            <i class={colourOf(rule)} />
            {rule}
          </span>
        ))}
      </p>
    </>
  );
}
