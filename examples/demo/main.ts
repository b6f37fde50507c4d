import { parseArgs } from 'node:util';
import { howToGet, install } from '../../test/support/programs.ts';
import { runLive } from './live.ts';
import { runOffline } from './offline.ts';

const { keep } = parseArgs({ options: { keep: { type: 'boolean', default: false } } }).values;
// Exiting is what ends the child processes and removes their files.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(0));

if (await install('kubernetes', console.log)) {
  await runLive(keep);
} else {
  console.log(
    `No Kubernetes binaries were found, so this demo uses a snapshot. For a real cluster, ${howToGet('kubernetes')}.`,
  );
  await runOffline(keep);
}
