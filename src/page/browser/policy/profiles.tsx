import type { VNode } from 'preact';
import { plural } from '../../../util/text.ts';
import type { ProfileView, ProfilesView, RuleView } from '../../view.ts';
import { Answered, Panel } from '../parts/panel.tsx';
import { useAnswer } from '../use-answer.ts';

function Rules({ title, rules }: { readonly title: string; readonly rules: readonly RuleView[] }): VNode {
  const stock = rules.filter(({ isStock }) => isStock);
  return (
    <>
      <h4>{title}</h4>
      <ul>
        {rules
          .filter(({ isStock }) => !isStock)
          .map(({ name, tags, args }) => (
            <li key={name}>
              <b>{name}</b> <span class="soft">{tags.join(', ')}</span>
              {args.map((line) => (
                <p class="detail">
                  <code>{line}</code>
                </p>
              ))}
            </li>
          ))}
      </ul>
      {stock.length > 0 && (
        <details>
          <summary>{plural(stock.length, 'rule')} of kube-scheduler's own</summary>
          <ul class="tags">
            {stock.map(({ name, tags }) => (
              <li key={name}>{[name, ...tags].join(', ')}</li>
            ))}
          </ul>
        </details>
      )}
      {rules.length === 0 && <p class="soft">None.</p>}
    </>
  );
}

function ProfileDetails({
  name,
  match,
  filters,
  scores,
  off,
  settings,
  scheduler,
}: ProfileView & { readonly scheduler: string }): VNode {
  return (
    <li>
      <h3>
        {name} {scheduler && <span class="soft">under {scheduler}</span>}
      </h3>
      <p>{match.length === 0 ? 'For every pod that no earlier profile takes.' : `For ${match.join('; ')}`}</p>
      <Rules title="Filters" rules={filters} />
      <Rules title="Scores" rules={scores} />
      {off.length > 0 && (
        <>
          <h4>Switched off</h4>
          <p>{off.join(', ')}</p>
        </>
      )}
      {settings.map((line) => (
        <p>
          <code>{line}</code>
        </p>
      ))}
    </li>
  );
}

export function Profiles(): VNode {
  return (
    <Panel title="Profiles">
      <Answered answer={useAnswer<ProfilesView>('profiles')}>
        {({ schedulers, policyWarnings }) => (
          <>
            {policyWarnings.map((warning) => (
              <p class="unsure">{warning}</p>
            ))}
            <ul class="groups">
              {schedulers.flatMap(({ name, profiles }) =>
                profiles.map((profile, index) => (
                  <ProfileDetails key={`${name} ${index}`} scheduler={name} {...profile} />
                )),
              )}
            </ul>
          </>
        )}
      </Answered>
    </Panel>
  );
}
