import { parseSelector } from '../../cluster/model/selector-text.ts';
import { type Labels, matches } from '../../cluster/model/selector.ts';
import { InputError } from '../../util/errors.ts';
import { quote } from '../../util/text.ts';

/** Some of the cluster's pods. */
export interface PodScope {
  /** By default only those of the namespace that the cluster was opened with. */
  readonly allNamespaces?: boolean;
  /** A label selector, as kubectl's -l takes it. */
  readonly selector?: string;
}

/** Whether a namespace and some labels are in the scope. */
export function scopeTest(
  { allNamespaces, selector: text }: PodScope,
  own: string,
): (namespace: string, labels: Labels) => boolean {
  const selector = text === undefined ? [] : parseSelector(text);
  if (!selector) throw new InputError(`${quote(text ?? '')} is not a label selector, such as app=web`);
  return (namespace, labels) => (allNamespaces === true || namespace === own) && matches(selector, labels);
}
