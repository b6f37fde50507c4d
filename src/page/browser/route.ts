// Every view and filter is in the address, after the #, so that it can be linked to.
import { useEffect, useState } from 'preact/hooks';

export type Route = Readonly<Record<string, string | undefined>>;

export function hrefOf(route: Route): string {
  const given = Object.entries(route).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return `#${new URLSearchParams(given).toString()}`;
}

function currentRoute(): Route {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** Changes a filter of the view. It is no step that Back would undo. */
export type Refine = (changes: Route) => void;

export function useRoute(): [Route, Refine] {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  const refine: Refine = (changes) => {
    history.replaceState(history.state, '', hrefOf({ ...currentRoute(), ...changes }));
    setRoute(currentRoute());
  };
  return [route, refine];
}
