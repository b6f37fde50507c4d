// cel-js has no cost limit, no default for a missing key, and a backtracking `matches` that cannot be replaced.
// So a checked expression is printed again, with calls to berth's own functions in those places.
import type { ASTNode } from '@marcbachmann/cel-js';

const LOOPS = new Set(['all', 'exists', 'exists_one', 'filter']);
/** The first two can multiply the size of a value at each step; the others hide a value's type. */
const REFUSED = new Set(['map', 'join', 'dyn', 'json']);
const LOOP_OVERHEAD = 20;
const LONGEST_EXPANSION = 8192;

export interface Rewritten {
  readonly source: string;
  /** The regular expressions that are written out in it. */
  readonly patterns: readonly string[];
  /** Calls such as quantity('1Gi'), which can be tried at once. */
  readonly constants: readonly string[];
  /** What it reads of its variables, such as node.labels. A variable that is used whole is there by its bare name. */
  readonly reads: ReadonlySet<string>;
}

function typeOf(node: ASTNode): string {
  return 'checkedType' in node ? String(node.checkedType) : '';
}

function isVariable(node: ASTNode): boolean {
  return ['Node', 'Pod'].includes(typeOf(node));
}

function descendants(part: unknown): ASTNode[] {
  if (Array.isArray(part)) return part.flatMap(descendants);
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the only objects with an `op` in a tree are its nodes
  const node = typeof part === 'object' && part !== null && 'op' in part ? (part as ASTNode) : undefined;
  return node ? [node, ...descendants(node.args)] : [];
}

/** cel-js refuses has(m['a'].b), so a test for a key of a map is written as 'b' in m['a'] before it is checked. */
export function withKeyTests(root: ASTNode, variables: readonly string[]): string {
  const edits = descendants(root).flatMap((node) => {
    const [tested, extra] = node.op === 'call' && node.args[0] === 'has' ? node.args[1] : [];
    if (tested?.op !== '.' || extra) return [];
    const [owner, key] = tested.args;
    if (owner.op === 'id' && variables.includes(owner.args)) return [];
    return [
      { start: node.start, end: node.input.indexOf('(', node.start) + 1, text: `('${key}' in ` },
      { start: node.input.lastIndexOf('.', tested.end - 1), end: tested.end, text: '' },
    ];
  });
  const lastFirst = edits.toSorted((a, b) => b.start - a.start);
  return lastFirst.reduce(
    (source, { start, end, text }) => source.slice(0, start) + text + source.slice(end),
    root.input,
  );
}

/** In a map of one of `lenientMaps`' types, a missing key is no error. */
export function rewrite(root: ASTNode, lenientMaps: readonly string[]): Rewritten {
  const patterns: string[] = [];
  const constants: string[] = [];
  const reads = new Set<string>();
  let inLoop = false;
  /** The text that stands for each name of a cel.bind. Writing it out keeps a value's size within that of the source. */
  let bound = new Map<string, string>();

  const hasDefaults = (node: ASTNode): boolean => lenientMaps.includes(typeOf(node));
  const printAll = (nodes: readonly ASTNode[]): string => nodes.map(print).join(', ');

  function printWith(variable: ASTNode | undefined, text: string, body: readonly ASTNode[]): string {
    const outer = bound;
    if (variable?.op === 'id') bound = new Map(outer).set(variable.args, text);
    const printed = printAll(body);
    bound = outer;
    return printed;
  }

  function printMethod(name: string, receiver: ASTNode, args: readonly ASTNode[]): string {
    const [first, second] = args;
    if (name === 'bind' && second) {
      const text = printWith(first, `(${print(second)})`, args.slice(2));
      if (text.length > LONGEST_EXPANSION) throw new Error('it is too long once cel.bind() is written out');
      return text;
    }
    if (name === 'matches') {
      if (first?.op !== 'value') throw new Error('matches() needs its pattern written out as a string');
      patterns.push(String(first.args));
      return `matchesPattern(${print(receiver)}, ${patterns.length - 1})`;
    }
    if (!LOOPS.has(name)) return `(${print(receiver)}).${name}(${printAll(args)})`;
    if (inLoop) throw new Error(`${name}() cannot be used inside another loop`);
    const range = print(receiver);
    inLoop = true;
    // The loop's variable gets a name that no bound text can use.
    const body = printWith(first, 'item__', args);
    inLoop = false;
    return `metered(${range}, ${LOOP_OVERHEAD + Math.ceil(body.length / 8)}).${name}(${body})`;
  }

  function printCall(name: string, args: readonly ASTNode[]): string {
    const [first] = args;
    if (args.length === 1 && first?.op === 'value') constants.push(`${name}(${print(first)})`);
    // cel-js would read the empty string, and so a missing label, as 0.
    if (['int', 'uint', 'double'].includes(name) && first && typeOf(first) === 'string')
      return `${name}(numeral(${print(first)}))`;
    return `${name}(${printAll(args)})`;
  }

  function print(node: ASTNode): string {
    if ((node.op === 'call' || node.op === 'rcall') && REFUSED.has(node.args[0])) {
      throw new Error(`${node.args[0]}() is not available, because its cost cannot be bounded`);
    }
    switch (node.op) {
      case 'value':
        return node.input.slice(node.start, node.end);
      case 'id':
        if (isVariable(node)) reads.add(node.args);
        return bound.get(node.args) ?? node.args;
      case '.':
      case '.?': {
        const [owner, field] = node.args;
        if (isVariable(owner) && owner.op === 'id' && !bound.has(owner.args)) {
          reads.add(`${owner.args}.${field}`);
          return `${owner.args}.${field}`;
        }
        return hasDefaults(owner) ? `entry(${print(owner)}, '${field}')` : `${print(owner)}${node.op}${field}`;
      }
      case '[]':
      case '[?]':
        return hasDefaults(node.args[0])
          ? `entry(${printAll(node.args)})`
          : `${print(node.args[0])}${node.op.slice(0, -1)}${print(node.args[1])}]`;
      case 'call':
        return printCall(...node.args);
      case 'rcall':
        return printMethod(...node.args);
      case 'list':
        return `[${printAll(node.args)}]`;
      case 'map':
        return `{${node.args.map(([key, value]) => `${print(key)}: ${print(value)}`).join(', ')}}`;
      case '?:':
        return `(${print(node.args[0])} ? ${print(node.args[1])} : ${print(node.args[2])})`;
      case '!_':
      case '-_':
        return `(${node.op[0]}${print(node.args)})`;
      default:
        return `(${print(node.args[0])} ${node.op} ${print(node.args[1])})`;
    }
  }

  return { source: print(root), patterns, constants, reads };
}
