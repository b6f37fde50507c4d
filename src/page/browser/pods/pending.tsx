import type { ComponentChildren, VNode } from 'preact';
import { groupBy } from '../../../util/collections.ts';
import { plural } from '../../../util/text.ts';
import type { PendingGroup, PendingView } from '../../view.ts';
import { PodLink } from '../parts/links.tsx';
import { Answered, Panel } from '../parts/panel.tsx';
import { Some } from '../parts/some.tsx';
import { useAnswer } from '../use-answer.ts';

const MOST_DETAILS = 3;

/** Every word must be in the group's text, or in the name of the pod. */
function matching(groups: readonly PendingGroup[], search: string): PendingGroup[] {
  const words = search.toLowerCase().split(/\s+/);
  return groups.flatMap((group) => {
    const text = [group.owner, group.cause, ...group.rules, ...group.auditRules, ...group.details]
      .join(' ')
      .toLowerCase();
    const rest = words.filter((word) => !text.includes(word));
    const pods = group.pods.filter((name) =>
      rest.every((word) => `${group.namespace}/${name}`.toLowerCase().includes(word)),
    );
    // Details are shown only where they are why the group was found.
    const details = group.details.filter((detail) =>
      words.some((word) => word !== '' && detail.toLowerCase().includes(word)),
    );
    return rest.length === 0 || pods.length > 0 ? [{ ...group, pods, details: details.slice(0, MOST_DETAILS) }] : [];
  });
}

function Group({ owner, namespace, tone, cause, auditRules, details, pods, waited }: PendingGroup): VNode {
  return (
    <li>
      <b>{owner}</b>{' '}
      {pods.length > 0 && (
        <span class="soft">
          {plural(pods.length, 'pod')}
          {waited && `, for up to ${waited}`}
        </span>
      )}
      <p class={tone}>{cause}</p>
      {details.map((detail) => (
        <p class="detail">{detail}</p>
      ))}
      {auditRules.length > 0 && <p class="soft">If enforced, {auditRules.join(' and ')} would refuse it some nodes.</p>}
      <p class="links">
        <Some id={`${owner} ${pods[0]}`} of={pods} first={3}>
          {(names) => names.map((name) => <PodLink key={name} pod={`${namespace}/${name}`} text={name} />)}
        </Some>
      </p>
    </li>
  );
}

/** A cause has counts of nodes in it, which change. The key must not, or the focus would be lost. */
function keyed(groups: readonly PendingGroup[]): (readonly [string, PendingGroup])[] {
  return [...groupBy(groups, ({ owner }) => owner)].flatMap(([owner, own]) =>
    own.map((group, index) => [`${owner} ${index}`, group] as const),
  );
}

function Groups({ groups, search, first }: PendingView & { readonly search: string; readonly first: number }): VNode {
  const found = matching(groups, search);
  const countIn = (some: readonly PendingGroup[]): number => some.reduce((sum, { pods }) => sum + pods.length, 0);
  const missing = found.reduce((sum, { notCreated = 0 }) => sum + notCreated, 0);
  if (groups.length === 0) return <p class="good">No pod is pending.</p>;
  return (
    <>
      <p class="soft" role="status">
        {search !== '' && `${countIn(found)} of `}
        {plural(countIn(groups), 'pending pod')}
        {missing > 0 && ` and ${missing} that cannot be created`}, in {plural(found.length, 'group')}.
      </p>
      <Some id="groups" of={keyed(found)} first={first}>
        {(shown) => (
          <ul class="groups">
            {shown.map(([key, group]) => (
              <Group key={key} {...group} />
            ))}
          </ul>
        )}
      </Some>
    </>
  );
}

interface PendingProps {
  readonly search?: string;
  readonly first: number;
  readonly children: ComponentChildren;
}

/** `children` go above the groups. */
export function Pending({ search = '', first, children }: PendingProps): VNode {
  return (
    <Panel title="Pending pods">
      {children}
      <Answered answer={useAnswer<PendingView>('pending')}>
        {({ groups }) => <Groups groups={groups} search={search} first={first} />}
      </Answered>
    </Panel>
  );
}
