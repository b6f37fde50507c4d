// A plan that `rebalance -o json` wrote, read back for `--apply --plan`.
import { MOST_PODS } from '../../cluster/workloads/interpret.ts';
import { compact } from '../../util/collections.ts';
import { InputError } from '../../util/errors.ts';
import { Field, FieldError } from '../../util/field.ts';
import { nameOf, readText } from '../../util/text-file.ts';
import { parseDocuments } from '../../util/yaml.ts';
import type { RebalanceOptions } from './plan.ts';
import type { PlanFile } from './plan-request.ts';
import { WAIVERS, withWaivers } from './waivers.ts';

const LARGEST_FILE = 64 * 2 ** 20;

function readPlan(report: Field): PlanFile {
  const request = report.at('request');
  if (report.at('asIfEnforced').flag()) report.at('asIfEnforced').fail('such a plan is never applied');
  if (report.at('applied').flag()) report.at('applied').fail('this is the report of a run; make a new plan');
  const text = (field: Field, key: string): string => field.at(key).required().text();
  return {
    request: {
      for: request.at('for').optional((name) => name.text()),
      namespace: request.at('namespace').optional((name) => name.text()),
      soft: request.at('soft').flag(),
      freeNodes: report.at('freedNodes').present,
      cordon: request.at('cordon').flag(),
      withoutBerth: request.at('withoutBerth').flag(),
      deleteEmptydirData: request.at('deleteEmptydirData').flag(),
    },
    moves: report
      .at('moves')
      .required()
      .list(
        (move) => ({
          namespace: text(move, 'namespace'),
          name: text(move, 'name'),
          from: text(move, 'from'),
          to: text(move, 'to'),
          waivers: compact(move.at('waivers').list((waiver) => waiver.choice(WAIVERS))),
        }),
        MOST_PODS,
      ),
    nodes: ['freedNodes', 'emptyNodes'].flatMap((key) => report.at(key).list((node) => text(node, 'name'))),
  };
}

export async function loadPlan(path: string): Promise<PlanFile> {
  const [report, second] = parseDocuments(await readText(path, LARGEST_FILE), nameOf(path));
  try {
    if (second) throw new FieldError([], 'it holds more than one document');
    return readPlan(Field.root(report, 'manifest'));
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    throw new InputError(`${nameOf(path)}: ${error.message}; --plan takes what \`berth rebalance -o json\` writes`);
  }
}

/** A run may add the cordon, and may know that no berth runs. All else is as the plan says. */
export function optionsOfPlan(file: PlanFile, { cordon, withoutBerth }: RebalanceOptions): RebalanceOptions {
  const request = { ...file.request, ...(cordon && { cordon }), ...(withoutBerth && { withoutBerth }) };
  const waivers = withWaivers(file.moves.flatMap((move) => move.waivers));
  return { ...request, ...waivers, allNamespaces: request.namespace === undefined, given: { ...file, request } };
}
