// Each control shows, and sets, one key of the address.
import type { VNode } from 'preact';
import type { Refine, Route } from '../route.ts';

interface ControlProps {
  readonly label: string;
  readonly name: string;
  readonly route: Route;
  readonly refine: Refine;
}

export type Choices = readonly (readonly [value: string, text: string])[];

/** The first of the choices is the default. */
export function Choice({ label, name, route, refine, choices }: ControlProps & { readonly choices: Choices }): VNode {
  const value = route[name] ?? choices[0]?.[0] ?? '';
  // A link may name a zone that is gone. That must show, as it still filters.
  const all: Choices = choices.some(([each]) => each === value) ? choices : [...choices, [value, value]];
  return (
    <label>
      {label}
      <select
        aria-label={label}
        value={value}
        onChange={({ currentTarget }) => refine({ [name]: currentTarget.value })}
      >
        {all.map(([each, text]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Search({ label, name, route, refine }: ControlProps): VNode {
  return (
    <label class="search">
      {label}
      <input
        type="search"
        value={route[name] ?? ''}
        onInput={({ currentTarget }) => refine({ [name]: currentTarget.value })}
      />
    </label>
  );
}
