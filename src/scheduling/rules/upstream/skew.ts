import type { SpreadConstraint } from '../../../cluster/model/pods/affinity.ts';
import { type DomainCounts, totalOf } from '../distribution.ts';

function movesIntoRange(counts: DomainCounts, domains: number, least: number, most: number): number {
  let [over, under] = [0, least * (domains - counts.size)];
  for (const count of counts.values()) {
    over += Math.max(0, count - most);
    under += Math.max(0, least - count);
  }
  return Math.max(over, under);
}

/** The fewest pods that must change domain before no domain is more than maxSkew above the emptiest. */
export function movesToMendSkew(
  counts: DomainCounts,
  domains: number,
  { maxSkew, minDomains }: SpreadConstraint,
): number {
  // With too few domains, the emptiest counts as 0.
  if (domains < minDomains) return movesIntoRange(counts, domains, 0, maxSkew);
  const mean = totalOf(counts) / domains;
  let fewest = Infinity;
  for (let least = Math.max(0, Math.ceil(mean) - maxSkew); least <= mean; least++)
    fewest = Math.min(fewest, movesIntoRange(counts, domains, least, least + maxSkew));
  return fewest;
}
