import { describe, expect, test } from 'vitest';
import { formatDiagnostic, parsePolicy } from '../../../../src/scheduling/policy/parse.ts';
import { readText } from '../../../../src/util/text-file.ts';
import { node, object, pod, policy, times } from '../../../support/objects.ts';
import { Scratch } from '../../../support/processes.ts';
import { Scene, ago } from '../../../support/scene.ts';

const HEAD = 'apiVersion: berth/v1\nkind: Policy\n';
const profile = (body: string) => `${HEAD}profiles:\n  - name: p\n    ${body}\n`;
const faultsOf = (text: string, severity: string) =>
  parsePolicy(text, 'f')
    .diagnostics.filter((fault) => fault.severity === severity)
    .map((fault) => formatDiagnostic('f', fault));
const never = { expression: 'false', reason: 'no' };

describe('choosing a profile', () => {
  const scene = new Scene(
    [node('a'), object('v1', 'Namespace', 'shop', { metadata: { labels: { team: 'retail' } } })],
    policy(
      { name: 'both', match: { namespaces: ['batch'], podSelector: { matchLabels: { app: 'x' } } } },
      { name: 'namespace', match: { namespaces: ['batch'] } },
      { name: 'team', match: { namespaceSelector: { matchExpressions: [{ key: 'team', operator: 'Exists' }] } } },
      { name: 'scheduler', match: { schedulerNames: ['other'] } },
      { name: 'class', match: { priorityClassNames: ['high'] } },
    ),
  );
  test.each([
    [{ namespace: 'batch', labels: { app: 'x' } }, 'both'],
    [{ namespace: 'batch', schedulerName: 'other' }, 'namespace'],
    [{ namespace: 'shop' }, 'team'],
    [{ schedulerName: 'other' }, 'scheduler'],
    [{ priorityClassName: 'high' }, 'class'],
    [{ labels: { app: 'x' } }, 'default'],
  ])('%j gets %s', (options, expected) => expect(scene.explain(pod('p', options)).profile).toBe(expected));
});

describe('laying rules over the defaults', () => {
  const scoresOf = (rest) =>
    new Scene([node('a')], policy(rest)).explain(pod('p', { cpu: '1', memory: '4Gi' })).nodes[0].scores;
  test.each([
    [{ TaintToleration: true }, 'TaintToleration', { score: 100, weight: 3 }],
    [{ ImageLocality: false }, 'ImageLocality', undefined],
    [{ NodeResourcesFit: { strategy: 'MostAllocated' } }, 'NodeResourcesFit', { score: 25, weight: 1 }],
    [
      { NodeResourcesLeastAllocated: false, NodeResourcesMostAllocated: { weight: 5 } },
      'NodeResourcesFit',
      { score: 25, weight: 5 },
    ],
    [{ LeastRequested: false }, 'NodeResourcesFit', undefined],
    [{ MostRequested: false }, 'NodeResourcesFit', { score: 75, weight: 1 }],
    [{ pack: { rule: 'MostRequested', weight: 2 } }, 'NodeResourcesFit', { score: 75, weight: 1 }],
    [{ pack: { rule: 'MostRequested', weight: 2 } }, 'pack', { score: 25, weight: 2 }],
  ])('%j gives %s %j', (scores, rule, expected) => expect(scoresOf({ scores })[rule]).toEqual(expected));

  test('defaults: false starts from no rules', () => expect(scoresOf({ defaults: false })).toEqual({}));
});

describe('filters that are not enforced', () => {
  const created = (seconds: number) => pod('p', { metadata: { creationTimestamp: ago(seconds) } });
  test.each([
    ['audit', policy({ filters: { Expression: { ...never, audit: true } } })],
    ['the off switch', { ...policy({ filters: { Expression: never } }), audit: true }],
    ['maxWait', policy({ filters: { Expression: { ...never, maxWait: '2m' } } })],
  ])('%s reports and refuses nothing', (_title, rules) => {
    expect(new Scene([node('a')], rules).explain(created(120)).nodes[0]).toMatchObject({
      fits: true,
      failures: [],
      audit: [{ reason: 'no' }],
    });
  });

  test('maxWait holds until it is over', () => {
    expect(
      new Scene([node('a')], policy({ filters: { Expression: { ...never, maxWait: '2m' } } })).fits(created(119)),
    ).toEqual([]);
  });

  test('the off switch leaves upstream rules on', () => {
    expect(new Scene([node('a')], { ...policy({}), audit: true }).fits(pod('p', { cpu: '9' }))).toEqual([]);
  });
});

describe('a file as people save it', () => {
  const clean = profile('filters: { StartupThrottle: { max: 3, audit: true } }');
  const utf16 = Buffer.from(`\ufeff${clean}`, 'utf16le');
  const summary = async (bytes: Buffer) => {
    const { policy: read } = parsePolicy(await readText(new Scratch().write('policy.yaml', bytes)), 'f');
    const objects = [
      node('a'),
      ...times(3, (index) => pod(`o${index}`, { nodeName: 'a', status: { startTime: ago(1) } })),
    ];
    return read && Object.assign(new Scene(objects), { policy: read }).explain(pod('p')).nodes[0].audit;
  };
  test.each([
    ['CRLF', Buffer.from(clean.replaceAll('\n', '\r\n'))],
    ['CR', Buffer.from(clean.replaceAll('\n', '\r'))],
    ['a byte-order mark', Buffer.from(`\ufeff${clean}`)],
    ['UTF-16LE', utf16],
    ['UTF-16BE', Buffer.from(utf16).swap16()],
    ['markers and comments', Buffer.from(`# mine\n---\n${clean}# end\n---\n`)],
    ['quoted values', Buffer.from(clean.replace('3', '"3"').replace('true', "'true'"))],
    [
      'anchors',
      Buffer.from(
        `${HEAD}profiles:\n- {name: x, match: {namespaces: [x]}, filters: {StartupThrottle: &t {max: 3}}}\n- {name: p, filters: {StartupThrottle: {<<: *t, audit: true}}}`,
      ),
    ],
    [
      'JSON with tabs',
      Buffer.from(JSON.stringify(policy({ filters: { StartupThrottle: { max: 3, audit: true } } }), undefined, '\t')),
    ],
  ])('%s', async (_title, bytes) => {
    expect(await summary(bytes)).toEqual([
      expect.objectContaining({ detail: expect.stringContaining('3 of at most 3') }),
    ]);
  });
});

describe('diagnostics', () => {
  const expression = (source: string) => profile(`filters: { Expression: { expression: ${JSON.stringify(source)} } }`);
  const bomb = times(9, (level) => `a${level + 1}: &a${level + 1} [${`*a${level}, `.repeat(9)}]`).join('\n');
  test.each([
    ['', /^f:1:1: error: the file is empty/],
    ['[1]', /expected a map, found a list/],
    ['kind: Policy', /apiVersion: is required: berth\/v1/],
    [`${HEAD}profile: []`, /^f:3:1: error: profile: unknown key "profile"; did you mean profiles\?/],
    [`${HEAD}---\n${HEAD}`, /^f:3:1: .*a second document/],
    [`${HEAD}kind: Policy`, /^f:3:1: .*duplicate key "kind"/],
    [`${HEAD}profiles: [{`, /^f:3:\d+: error/],
    [`${HEAD}audit: yes`, /^f:3:8: .*expected true or false, found "yes"/],
    [`${HEAD}audit: !secret x`, /Unresolved tag/],
    [`a0: &a0 x\n${bomb}`, /alias/],
    [`${HEAD}profiles: &loop [*loop]`, /aliases expanded/],
    [`${HEAD}profiles: [{name: a}, {name: a}]`, /another profile is named a/],
    [`${HEAD}preemption: { minRuntime: 5 }`, /expected a duration with a unit/],
    [`${HEAD}nodeLoad: { prometheus: { url: 'http://u:p@host' } }`, /use bearerTokenFile/],
    [profile('filters: { MaxPodPerDomain: true }'), /^f:5:16: .*did you mean MaxPodsPerDomain\?/],
    [profile('filters: { StartupThrottle: { max: 1, maxwait: 1m } }'), /^f:5:43: .*did you mean maxWait\?/],
    [profile('filters: { StartupThrottle: true }'), /StartupThrottle.max: is required/],
    [profile('filters: { StartupThrottle: { max: 1.5 } }'), /^f:5:40: .*expected a whole number/],
    [profile('filters: { CheckNodeCondition: }'), /expected true, false or a map of settings, found nothing/],
    [profile('filters: { ImageLocality: true }'), /not a filter; it goes under scores/],
    [profile('filters: { NodePorts: true, PodFitsPorts: false }'), /PodFitsPorts and NodePorts both set NodePorts/],
    [profile('filters: { NodePorts: { rule: Expression } }'), /give this use a name of its own/],
    [profile('filters: { NodeLoad: { maxCpu: 0.8 } }'), /write 80 for 80%/],
    [profile('scores: { ImageLocality: 3 }'), /write \{ weight: 3 \}/],
    [profile('scores: { MostRequested: true, LeastRequested: true }'), /both set NodeResourcesFit/],
    [profile('scores: { NodeResourcesFit: { strategy: MostAlocated } }'), /did you mean MostAllocated\?/],
    [profile('scores: { RequestedToCapacityRatio: true }'), /needs a shape/],
    [profile('match: { podSelector: { matchLabels: { v: 1.10 } } }'), /put it in quotes/],
    [profile('match: { podSelector: { app: web } }'), /the keys here are matchLabels, matchExpressions/],
    [expression("node.lables['a'] == ''"), /did you mean labels\?/],
    [expression("node.age > duration('2d')"), /Invalid duration/],
    [expression("quantity('4GB') > 1"), /not a quantity/],
    [`${HEAD}profiles: [{name: a, bogus: 1}, {name: a}]`, /another profile is named a/],
    [expression('node.name'), /gives string, but must give bool/],
    [expression("node.name.matches('(?=a)')"), /regexp/],
    [expression('node.name.matches(pod.name)'), /written out/],
    [expression('node.labels.all(a, node.labels.all(b, a == b))'), /inside another loop/],
    [expression("['a'].map(x, x + x).size() > 0"), /cannot be bounded/],
    [expression(`${'true && '.repeat(600)}true`), /longer than 4096/],
  ])('row %#', (text, expected) => {
    expect(parsePolicy(text, 'f').policy).toBeUndefined();
    expect(faultsOf(text, 'error')).toContainEqual(expect.stringMatching(expected));
  });

  test('one run reports them all, in order', () => {
    const text = `${HEAD}audit: 3\nprofiles:\n  - name: p\n    mach: {}\n    filters:\n      Nope: true\n      StartupThrottle: { max: 0 }\n`;
    expect(parsePolicy(text, 'f').diagnostics.map(({ line }) => line)).toEqual([3, 6, 8, 9]);
  });
});

describe('warnings', () => {
  const warningsOf = (...profiles) => faultsOf(JSON.stringify(policy(...profiles)), 'warning');
  const selects = (matchLabels) => ({ podSelector: { matchLabels } });
  test.each([
    [[{ filters: { CheckNodeCondition: true } }], /no maxWait.*autoscaler/],
    [[{ filters: { NodePorts: false } }], /only if kube-scheduler's own plugin is off too/],
    [[{ name: 'all' }, { name: 'late', match: { namespaces: ['x'] } }], /late can never match.*earlier profile all/],
    [
      [
        { name: 'wide', match: selects({ a: '1' }) },
        { name: 'narrow', match: selects({ a: '1', b: '2' }) },
      ],
      /narrow can never match/,
    ],
    [[{ match: { namespaces: [] } }], /no pod can satisfy/],
    [
      [
        {
          match: {
            podSelector: { matchLabels: { a: '1' }, matchExpressions: [{ key: 'a', operator: 'DoesNotExist' }] },
          },
        },
      ],
      /no pod can satisfy/,
    ],
  ])('%j', (profiles, expected) => expect(warningsOf(...profiles)).toEqual([expect.stringMatching(expected)]));

  test('none for a narrow profile before a wide one', () => {
    const filters = { CheckNodeCondition: { maxWait: '1m' } };
    expect(
      warningsOf(
        { name: 'narrow', match: selects({ a: '1', b: '2' }), filters },
        { name: 'wide', match: selects({ a: '1' }) },
        {},
      ),
    ).toEqual([]);
  });
});
