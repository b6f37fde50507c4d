// cel-js has no cost limit, no default for a missing key, and a backtracking `matches` that cannot be replaced.
// So a checked expression is printed again, with calls to berth's own functions in those places.
import type { ASTNode } from '@marcbachmann/cel-js';
import { AMOUNT_MAP, TEXT_MAP } from './variables.ts';

const LOOPS = new Set(['all', 'exists', 'exists_one', 'filter']);
/** The first three can multiply the size of a value at each step; the others hide a value's type. */
const REFUSED = new Set(['map', 'bind', 'join', 'dyn', 'json']);
const LOOP_OVERHEAD = 20;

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

function hasDefaults(node: ASTNode): boolean {
  return [TEXT_MAP, AMOUNT_MAP].includes(typeOf(node));
}

function isVariable(node: ASTNode): boolean {
  return ['Node', 'Pod'].includes(typeOf(node));
}

export function rewrite(root: ASTNode): Rewritten {
  const patterns: string[] = [];
  const constants: string[] = [];
  const reads = new Set<string>();
  let inLoop = false;

  const printAll = (nodes: readonly ASTNode[]): string => nodes.map(print).join(', ');

  function printMethod(name: string, receiver: ASTNode, args: readonly ASTNode[]): string {
    const [first] = args;
    if (name === 'matches') {
      if (first?.op !== 'value') throw new Error('matches() needs its pattern written out as a string');
      patterns.push(String(first.args));
      return `matchesPattern(${print(receiver)}, ${patterns.length - 1})`;
    }
    if (!LOOPS.has(name)) return `(${print(receiver)}).${name}(${printAll(args)})`;
    if (inLoop) throw new Error(`${name}() cannot be used inside another loop`);
    const range = print(receiver);
    inLoop = true;
    const body = printAll(args);
    inLoop = false;
    return `metered(${range}, ${LOOP_OVERHEAD + Math.ceil(body.length / 8)}).${name}(${body})`;
  }

  function printCall(name: string, args: readonly ASTNode[]): string {
    const [first] = args;
    if (args.length === 1 && first?.op === 'value') constants.push(`${name}(${print(first)})`);
    if (name === 'has' && first?.op === '.' && hasDefaults(first.args[0])) {
      return `('${first.args[1]}' in ${print(first.args[0])})`;
    }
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
        return node.args;
      case '.':
      case '.?': {
        const [owner, field] = node.args;
        if (isVariable(owner) && owner.op === 'id') {
          reads.add(`${owner.args}.${field}`);
          return `${owner.args}.${field}`;
        }
        return hasDefaults(owner) ? `entry(${print(owner)}, '${field}')` : `${print(owner)}.${field}`;
      }
      case '[]':
      case '[?]':
        return hasDefaults(node.args[0])
          ? `entry(${printAll(node.args)})`
          : `${print(node.args[0])}[${print(node.args[1])}]`;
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
