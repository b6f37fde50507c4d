import { expect, onTestFinished, test } from 'vitest';
import { watchContent } from '../../../src/util/file-watch.ts';
import { times } from '../../support/objects.ts';

test('a burst of forced reads shares one, which sees the last edit', async () => {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  let content = 'first';
  const reports = [];
  const read = () => Promise.resolve(content);
  const watch = watchContent(content, read, (reported) => reports.push(reported), stop.signal);

  await watch.force();
  const burst = times(100, () => watch.force());
  content = 'last';
  await Promise.all(burst);
  expect(reports).toEqual(['first', 'last']);
});
