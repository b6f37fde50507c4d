import type { VNode } from 'preact';
import { plural } from '../../../util/text.ts';

const MOST_UNFOLDED = 2;

/** Many would push the answer off the screen, so they are folded. */
export function Warnings({ of: warnings = [] }: { readonly of: readonly string[] | undefined }): VNode {
  const lines = warnings.map((warning) => <p class="unsure">Warning: {warning}</p>);
  if (warnings.length <= MOST_UNFOLDED) return <>{lines}</>;
  return (
    <>
      {lines[0]}
      <details>
        <summary>{plural(warnings.length - 1, 'more warning')}</summary>
        {lines.slice(1)}
      </details>
    </>
  );
}
