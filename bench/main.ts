import { howToGet, install } from '../test/support/programs.ts';
import { backlog } from './backlog.ts';
import { commands } from './commands.ts';
import { crowded } from './crowded.ts';
import { groups } from './groups.ts';
import { latency } from './latency.ts';
import { memory } from './memory.ts';
import { packing } from './packing.ts';
import { throughput } from './throughput.ts';

const BENCHMARKS = new Map(
  Object.entries({ latency, commands, crowded, packing, groups, throughput, backlog, memory }),
);
const names =
  process.argv.length > 2
    ? process.argv.slice(2)
    : ['latency', 'commands', 'crowded', 'packing', 'groups', 'throughput', 'backlog'];

process.on('SIGINT', () => process.exit(1));
for (const name of names) {
  const benchmark = BENCHMARKS.get(name);
  if (!benchmark) throw new Error(`choose from ${[...BENCHMARKS.keys()].join(', ')}`);
  if (
    !['latency', 'commands', 'crowded', 'packing', 'groups'].includes(name) &&
    !(await install('kubernetes', console.log))
  )
    throw new Error(howToGet('kubernetes'));
  console.log(`== ${name}`);
  await benchmark();
}
process.exit(0);
