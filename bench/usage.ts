// Writes large dumps, and measures what a command costs on one.
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Field } from '../src/util/field.ts';
import { BERTH, ROOT } from '../test/support/berth.ts';
import type { Manifest } from '../test/support/objects.ts';
import { Scratch, run } from '../test/support/processes.ts';
import { nodes } from './fleet.ts';

const PODS_PER_NODE = 30;
const REPORT_USAGE = `data:text/javascript,process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`;

export const scratch = new Scratch();

export async function writeDump(name: string, nodeCount: number, podAt: (index: number) => Manifest): Promise<string> {
  function* lines(): Generator<string> {
    yield `{"apiVersion":"v1","kind":"List","items":${JSON.stringify(nodes(nodeCount)).slice(0, -1)}`;
    for (let index = 0; index < PODS_PER_NODE * nodeCount; index++) yield `,\n${JSON.stringify(podAt(index))}`;
    yield ']}';
  }
  const path = join(scratch.path, name);
  await pipeline(lines, createWriteStream(path));
  return path;
}

export async function usageOf(args: readonly string[]): Promise<{ seconds: number; mib: number; stdout: string }> {
  const { stdout, stderr } = await run(process.execPath, ['--import', REPORT_USAGE, ...args], { cwd: ROOT });
  const usage = Field.root(JSON.parse(stderr.trim().split('\n').at(-1) ?? ''));
  const seconds = (usage.at('userCPUTime').integer() + usage.at('systemCPUTime').integer()) / 1e6;
  return { seconds, mib: Math.round(usage.at('maxRSS').integer() / 1024), stdout };
}

/** `counted` names what in the JSON shows that the work was done: a list, or capacity's number. Returns seconds of CPU. */
export async function measure(title: string, counted: string, ...args: readonly string[]): Promise<number> {
  const { seconds, mib, stdout } = await usageOf([BERTH, ...args, '-o', 'json']);
  const answer: unknown = JSON.parse(stdout);
  const { value } = Field.root(Array.isArray(answer) ? answer[0] : answer).at(counted);
  const count = Array.isArray(value) ? value.length : Number(value);
  console.log(`${title}: ${seconds.toFixed(1)} s of CPU, ${mib} MiB, ${count} ${counted}`);
  return seconds;
}

export function compare(seconds: number, other: number, what: string): void {
  console.log(`  ${(seconds / other).toFixed(2)} times ${what}`);
}
