import { largest, smallest } from '../../util/collections.ts';

export const TOP_SCORE = 100;

/** One score for each node. */
export type Scores = Float64Array;

export function clampScore(score: number): number {
  return Math.max(0, Math.min(TOP_SCORE, Math.trunc(score) || 0));
}

export function rescale(scores: Scores, scale: (score: number) => number): void {
  for (let index = 0; index < scores.length; index++) scores[index] = scale(scores[index] ?? 0);
}

/** The largest gets 100; if all are 0, they stay 0. */
export function moreIsBetter(scores: Scores): void {
  const most = largest(scores);
  if (most > 0) rescale(scores, (score) => Math.floor((TOP_SCORE * score) / most));
}

export function lessIsBetter(scores: Scores): void {
  const most = largest(scores);
  if (most === 0) scores.fill(TOP_SCORE);
  else rescale(scores, (score) => TOP_SCORE - Math.floor((TOP_SCORE * score) / most));
}

/** The smallest gets 0 and the largest 100; if all are equal, they get 0. */
export function stretch(scores: Scores): void {
  const least = smallest(scores);
  const range = largest(scores, -Infinity) - least;
  if (range === 0) scores.fill(0);
  else rescale(scores, (score) => Math.trunc(TOP_SCORE * ((score - least) / range)));
}
