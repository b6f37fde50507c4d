import type { ComponentChildren, VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { CommandView } from '../../view.ts';

/** `children` say what it does. */
export function Command({
  line,
  hasServerPaths,
  children,
}: CommandView & { readonly children: ComponentChildren }): VNode {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState<string>();
  // Browsers refuse the clipboard to a page on plain HTTP from another host, so the line is selected too.
  async function copy(): Promise<void> {
    if (code.current) getSelection()?.selectAllChildren(code.current);
    await navigator.clipboard.writeText(line);
    setCopied(line);
  }
  return (
    <p class="soft">
      The page changes nothing. <code ref={code}>{line}</code>{' '}
      <button type="button" onClick={() => void copy().catch(() => undefined)}>
        {copied === line ? 'Copied' : 'Copy'}
      </button>{' '}
      {children}
      {hasServerPaths &&
        " Its paths are the server's. With the chart, leave them out: the command finds the installed policy."}
    </p>
  );
}
