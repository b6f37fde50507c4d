import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseTrace } from '../../../../src/analysis/replay/trace.ts';
import { replayPage } from '../../../../src/cli/output/replay-page.ts';
import { replay } from '../../../../src/index.ts';
import { ROOT } from '../../../support/berth.ts';
import { GANG, gpuPod, history, job, rack, withFilters } from '../../../support/jobs.ts';
import { Scene, ago } from '../../../support/scene.ts';

const STOCK = withFilters({});
const RECIPE = readFileSync(join(ROOT, 'examples/recipes/train-gpus.yaml'), 'utf8');
const jobsOf = (text: string) => parseTrace(text, 'jobs.csv').jobs;
const played = (objects, text, rules: unknown = STOCK) =>
  replay(new Scene(objects, rules).opened, { trace: parseTrace(text, 'jobs.csv') });
const startsOf = ({ jobs }) => jobs.map(({ start }) => start);

describe('a trace', () => {
  const clean = jobsOf('name,submit,duration,pods,gpus,cpu,memory\na,0,5400,2,8,1.5,16Gi\nb,90,60,1,0,1,1Gi\n');

  test.each([
    [
      'other line ends, spaces, quotes and empty rows',
      ' Name , SUBMIT,duration,pods,gpus,cpu,memory\r\n\r\n"a", 0 ,1h30m,2,8,1500m,16 GiB\r\n,,,,,,\r\nb,90,60,,,1,1Gi',
    ],
    [
      'a European spreadsheet',
      'sep=;\nJobs of March, all teams\n\nname;submit;duration;pods;gpus;cpu;memory\na;2026-03-01 9:00;01:30:00;2;8;1,5;16Gi\nb;2026-03-01T10:01:30+01:00;0:01:00;1;0;1;1Gi\n',
    ],
    ['tabs', 'name\tsubmit\tduration\tpods\tgpus\tcpu\tmemory\na\t0\t5400\t2\t8\t1.5\t16Gi\nb\t90\t60\t\t\t1\t1Gi\n'],
  ])('reads the same with %s', (_, text) => expect(jobsOf(text)).toEqual(clean));

  test("may be sacct's, whose amounts are for the whole job", () => {
    const text = [
      'JobID|Account|Submit|Elapsed|Timelimit|AllocTRES|',
      '7|lab|2026-03-01T09:00:00|1-00:00:30|2-00:00:00|billing=4,cpu=16,gres/gpu=16,mem=64G,node=2|',
      '7.batch|lab|2026-03-01T09:00:00|1-00:00:30||cpu=8,node=1|',
      '8|lab|2026-03-01T09:00:05|00:00:00|UNLIMITED||',
      '9|lab|2026-03-01T09:01:00|10:30|UNLIMITED|cpu=1,mem=500M,node=1|',
    ].join('\n');
    expect(jobsOf(text)).toMatchObject([
      {
        name: '7',
        namespace: 'lab',
        submit: 0,
        duration: 86_430,
        deadline: 172_800,
        pods: 2,
        gpus: 8,
        cpu: 8000,
        memory: 32 * 2 ** 30,
      },
      { name: '9', submit: 60, duration: 630, deadline: undefined, memory: 500 * 2 ** 20 },
    ]);
  });

  test.each([
    ['submit,duration\n0,10\n\n5,soon', /^jobs.csv:4: duration is "soon": expected seconds/],
    ['submit,duration\n0,1:30', /:2: duration is "1:30"/],
    ['submit,duration\n-1,10', /:2: submit is "-1"/],
    ['submit,duration\n3/1/2026,10', /:2: submit is "3.1.2026"/],
    ['submit,duration\n2026-02-30,10', /:2: submit is "2026-02-30"/],
    ['submit,duration\n2026-03-01,10\n7,10', /:3: submit has both times and plain seconds/],
    ['submit;duration\n0;1,200', /:2: duration is "1,200"/],
    ['submit;duration\n1.200;1', /:2: submit is "1.200": that may be a thousand/],
    ['submit,duration\n0,', /:2: duration is empty/],
    ['submit,duration,memory\n0,1,16', /:2: memory is "16": expected an amount with its unit/],
    ['submit,duration,gpus\n0,1,0.5', /:2: gpus is "0.5": expected a whole number/],
    ['submit,duration,pods\n0,1,10001', /:2: pods .* from 1 to 10000/],
    ['submit,duration,gpu\n0,1,1', /:1: unknown column "gpu"; did you mean gpus/],
    ['submit,duration,submit\n0,1,2', /:1: the column submit is there twice/],
    ['0,10\n5,10', /:1: the first line must name the columns/],
    ['submit,duration\n0,1,2', /:2: Invalid Record Length/],
    ['submit,duration\n', /has no job/],
  ])('is refused with its line: %j', (text, message) => expect(() => jobsOf(text)).toThrow(message));
});

test('a job runs from when its last pod has a node, and what it held before is counted', () => {
  const report = played(rack('a', 2), 'submit,duration,pods,gpus\n100,3600,1,8\n100,1000,2,8\n200,50,1,1\n');
  expect([startsOf(report), report.idle, report.waits.all]).toEqual([
    [100, 3700, 4700],
    { podHours: 1, gpuHours: 8 },
    { jobs: 3, mean: 2700, p95: 4500, worst: 4500 },
  ]);
  expect(report.waits.bySize.map(({ size }) => size)).toEqual(['1 GPU', '5 to 8 GPUs', '9 to 16 GPUs']);
  expect(
    startsOf(played(rack('a', 2), 'submit,duration,pods,gpus\n100,3600,1,8\n100,1000,2,8\n200,50,1,1\n', GANG)),
  ).toEqual([100, 3700, 200]);
});

test('a wait ends on time, however long the run', () => {
  const rules = withFilters({ Expression: { expression: 'false', maxWait: '7m' } });
  const submits = Array.from({ length: 80 }, (_, index) => index * 100_000);
  expect(
    startsOf(played(rack('a', 1), `submit,duration\n${submits.map((at) => `${at},1`).join('\n')}`, rules)),
  ).toEqual(submits.map((at) => at + 420));
});

test('a job that is preempted runs again from the beginning', () => {
  const { jobs } = played(rack('a', 1), 'submit,duration,gpus,priority\n0,100,8,0\n10,20,8,5\n11,1,8,0\n');
  expect(jobs.slice(0, 2)).toMatchObject([{ start: 30, preemptions: 1 }, { start: 10 }]);
  expect(jobs[2].start).toBe(130);
});

test("the cluster's services stay and its jobs go, and a job that never starts is named", () => {
  const objects = [
    ...rack('a', 2),
    gpuPod('web-0', 1, { nodeName: 'a1', owner: 'web' }),
    gpuPod('old', 8, { nodeName: 'a2' }),
  ];
  expect(played(objects, 'name,submit,duration,pods,gpus\nfits,0,1,1,8\nbig,5,1,2,8\n', GANG)).toMatchObject({
    ok: false,
    jobs: [{ start: 0, nodes: ['a2'] }, { start: undefined }],
    neverStarted: [
      { name: 'big', reason: expect.stringContaining('Job default/big has no room for all of its 2 pods') },
    ],
  });
});

test("without a trace it takes the cluster's finished Jobs", () => {
  const finished = (name, created, ended) => {
    const { metadata, ...rest } = job(name, 2);
    const status = {
      startTime: ago(created),
      completionTime: ago(ended),
      succeeded: 2,
      conditions: [{ type: 'Complete', status: 'True' }],
    };
    return { ...rest, metadata: { ...metadata, creationTimestamp: ago(created) }, status };
  };
  const scene = new Scene(
    [...rack('a', 2), finished('one', 1000, 400), finished('two', 900, 800), job('running', 1)],
    GANG,
  );
  expect(replay(scene.opened).jobs).toMatchObject([
    { name: 'one', submit: 0, start: 0, nodes: { length: 2 } },
    { name: 'two', submit: 100, start: 600 },
  ]);
  expect(() => replay(new Scene(rack('a', 1)).opened)).toThrow('no finished Job');
});

test('the recipe overfills no node, and lets large jobs wait less than stock does', () => {
  const trace = parseTrace(history(1, 1200, 24), 'jobs.csv');
  const report = replay(new Scene([...rack('a', 12), ...rack('b', 12)], RECIPE).opened, {
    trace,
    compare: new Scene([]).policy,
  });
  const changes = report.jobs.flatMap(({ start, nodes }, index) => {
    const { duration, gpus } = trace.jobs[index];
    return nodes.flatMap((name) => [[start, gpus, name] as const, [start + duration, -gpus, name] as const]);
  });
  const used = new Map<string, number>();
  const levels = changes
    .toSorted((a, b) => a[0] - b[0] || a[1] - b[1])
    .map(([, gpus, name]) => used.set(name, (used.get(name) ?? 0) + gpus).get(name));
  expect([report.ok, Math.max(...levels), report.idle.podHours]).toEqual([true, 8, 0]);
  expect(report.waits.severalPods.mean).toBeLessThan(0.7 * report.compared.waits.severalPods.mean);
});

test('the page keeps names as text, and needs no other file', () => {
  const page = replayPage(
    played(rack('a', 1), 'name,namespace,submit,duration,gpus\n<script>x</script>,<b>,0,1,9\nok,n,9,5,1\n'),
    [],
  );
  expect(page).toMatch(/GPUs in use[^]*&lt;b>\/&lt;script>x/);
  expect(page).not.toMatch(/<script|<b>|src=|href=|NaN/);
});
