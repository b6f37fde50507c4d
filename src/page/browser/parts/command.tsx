import type { ComponentChildren, VNode } from 'preact';
import type { CommandView } from '../../view.ts';

/** `children` say what it does. */
export function Command({
  line,
  hasServerPaths,
  children,
}: CommandView & { readonly children: ComponentChildren }): VNode {
  return (
    <p class="soft">
      The page changes nothing. <code>{line}</code> {children}
      {hasServerPaths &&
        " Its paths are the server's. With the chart, leave them out: the command finds the installed policy."}
    </p>
  );
}
