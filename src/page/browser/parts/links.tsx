import type { VNode } from 'preact';
import { hrefOf } from '../route.ts';

export function PodLink({ pod, text = pod }: { readonly pod: string; readonly text?: string }): VNode {
  return <a href={hrefOf({ pod })}>{text}</a>;
}

export function NodeLink({ node }: { readonly node: string }): VNode {
  return <a href={hrefOf({ node })}>{node}</a>;
}
