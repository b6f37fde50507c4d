import { useEffect, useState } from 'preact/hooks';
import { formatDuration } from '../../util/duration.ts';

/** The time since `at`, as it passes. Nothing is shown while it is below `leastMs`. */
export function useAge(at: number | undefined, leastMs = 0): string | undefined {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const ms = at === undefined ? -1 : Date.now() - at;
  return ms < leastMs ? undefined : formatDuration(ms - (ms % 1000));
}
