// Reads a history of jobs from CSV.
import { CsvError, parse } from 'csv-parse/sync';
import { MOST_MEMBERS } from '../../scheduling/groups/group.ts';
import { smallest } from '../../util/collections.ts';
import { InputError } from '../../util/errors.ts';
import { Field } from '../../util/field.ts';
import { nearest } from '../../util/spelling.ts';
import { nameOf, readText } from '../../util/text-file.ts';
import { quote, someOf, words } from '../../util/text.ts';
import { CellError, readCount, readCpu, readDeadline, readMemory, readMoment, readSeconds } from './trace-values.ts';

export const MOST_JOBS = 500_000;
const HEADER_WITHIN = 10_000;
const MOST_BYTES = 128 * 2 ** 20;

export interface TraceJob {
  readonly name: string;
  readonly namespace: string;
  /** These three are in seconds. */
  readonly submit: number;
  readonly duration: number;
  readonly deadline?: number;
  readonly pods: number;
  /** These three are for one pod, with cpu in millicores and memory in bytes. */
  readonly gpus: number;
  readonly cpu: number;
  readonly memory: number;
  /** A node label that all its pods must share. */
  readonly topology?: string;
  readonly priority: number;
  /** @internal That of a Job of the cluster. It takes the place of the amounts and the topology. */
  readonly template?: Field;
}

export interface Trace {
  readonly jobs: readonly TraceJob[];
  readonly warnings: readonly string[];
}

/** Each column with sacct's names for it, of which the first that is there counts. */
const COLUMNS = {
  name: 'jobid jobidraw jobname',
  submit: '',
  duration: 'elapsed elapsedraw',
  pods: 'nnodes allocnodes reqnodes',
  gpus: '',
  cpu: '',
  memory: '',
  topology: '',
  deadline: 'timelimit',
  namespace: 'account',
  priority: '',
  alloctres: 'reqtres',
};
type Column = keyof typeof COLUMNS;
const COLUMN_NAMES = Object.keys(COLUMNS).filter((name): name is Column => name in COLUMNS);

interface Row {
  readonly job: TraceJob;
  /** Its `submit` was a time, and not plain seconds. */
  readonly isDate: boolean;
}

class RowReader {
  readonly isSlurm: boolean;
  readonly unknown: readonly string[];
  readonly #indexes = new Map<Column, number>();
  readonly #hasDecimalCommas: boolean;

  constructor(header: readonly string[], delimiter: string) {
    const names = header.map((name) => name.toLowerCase());
    for (const column of COLUMN_NAMES) {
      const name = [column, ...words(COLUMNS[column])].find((each) => each !== '' && names.includes(each));
      if (name === undefined) continue;
      if (names.indexOf(name) !== names.lastIndexOf(name)) throw new CellError(`the column ${name} is there twice`);
      this.#indexes.set(column, names.indexOf(name));
    }
    this.isSlurm = names.some((name) => /^(?:jobid|elapsed)(?:raw)?$/.test(name));
    this.#hasDecimalCommas = delimiter === ';';
    // Slurm works a job's priority out anew all the time, and does not preempt by it.
    if (this.isSlurm) this.#indexes.delete('priority');
    const used = new Set(this.#indexes.values());
    this.unknown = header.filter((name, index) => name !== '' && !used.has(index));
    const absent = COLUMN_NAMES.filter((column) => !names.includes(column) && !this.#indexes.has(column));
    for (const name of this.isSlurm ? [] : this.unknown) {
      const meant = nearest(name.toLowerCase(), absent);
      if (meant !== undefined) throw new CellError(`unknown column ${quote(name)}; did you mean ${meant}?`);
    }
    const missing = (['submit', 'duration'] as const).filter((column) => !this.#indexes.has(column));
    if (missing.length > 0)
      throw new CellError(`the first line must name the columns, and lacks ${missing.join(' and ')}`);
  }

  /** Undefined for one of sacct's rows that is a step of a job, or a job that never ran. */
  read(cells: readonly string[], line: number): Row | undefined {
    const { isSlurm } = this;
    const textOf = (column: Column): string => cells[this.#indexes.get(column) ?? -1] ?? '';
    const value = <T>(column: Column, read: (text: string) => T, text = textOf(column)): T | undefined => {
      try {
        if (this.#hasDecimalCommas && /^[1-9]\d{0,2}[.,]\d{3}(?!\d)/.test(text))
          throw new CellError('that may be a thousand or a fraction; write it without a separator of thousands');
        return text === '' ? undefined : read(this.#hasDecimalCommas ? text.replace(/^(\d+),(?=\d)/, '$1.') : text);
      } catch (error) {
        throw error instanceof CellError ? new CellError(`${column} is ${quote(text)}: ${error.message}`) : error;
      }
    };
    const required = <T>(column: Column, read: (text: string) => T): T => {
      const found = value(column, read);
      if (found === undefined) throw new CellError(`${column} is empty`);
      return found;
    };
    if (isSlurm && /^\d[\d_+]*\.\w+$/.test(textOf('name'))) return undefined;
    const { seconds: submit, isDate } = required('submit', readMoment);
    const duration = required('duration', (text) => readSeconds(text, isSlurm));
    if (isSlurm && duration === 0) return undefined;

    const totals = new Map(
      textOf('alloctres')
        .split(',')
        .map((pair) => [pair.split('=')[0], pair.split('=')[1] ?? '']),
    );
    const readPods = (text: string): number => readCount(text, 1, MOST_MEMBERS);
    const pods = value('pods', readPods) ?? value('alloctres', readPods, totals.get('node') ?? '') ?? 1;
    const amount = (column: Column, resource: string, read: (text: string) => number): number =>
      value(column, read) ?? Math.ceil((value('alloctres', read, totals.get(resource) ?? '') ?? 0) / pods);
    const job = {
      name: textOf('name') || `line-${line}`,
      namespace: textOf('namespace') || 'default',
      submit,
      duration,
      deadline: value('deadline', (text) => readDeadline(text, isSlurm)),
      pods,
      gpus: amount('gpus', 'gres/gpu', (text) => readCount(text, 0, 1_000_000)),
      cpu: amount('cpu', 'cpu', readCpu),
      memory: amount('memory', 'mem', (text) => readMemory(text, isSlurm)),
      topology: textOf('topology') || undefined,
      priority: value('priority', (text) => readCount(text, -(2 ** 31), 2 ** 31 - 1)) ?? 0,
    };
    return { job, isDate };
  }
}

/** `source` names the text in errors. Times are counted from the first one, and plain seconds stay as they are. */
export function parseTrace(text: string, source: string): Trace {
  // A title, or Excel's `sep=;`, may stand above the header. Its lines stay, empty, so that errors count them.
  const start = /^(?:.*[,;|\t"])? *submit *(?:[,;|\t"]|$)/im.exec(text.slice(0, HEADER_WITHIN))?.index ?? 0;
  const body = text.slice(0, start).replace(/[^\r\n]/g, '') + text.slice(start);
  const delimiter = /[,;|\t]/.exec(text.slice(start, start + HEADER_WITHIN))?.[0] ?? ',';
  const rows: Row[] = [];
  let reader: RowReader | undefined;
  let line = 1;
  try {
    parse(body, {
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      trim: true,
      // sacct quotes nothing.
      quote: delimiter !== '|',
      skip_empty_lines: true,
      skip_records_with_empty_values: true,
      on_record(cells: string[], { lines }) {
        line = lines;
        const row = reader?.read(cells, line);
        reader ??= new RowReader(cells, delimiter);
        if (row && row.isDate !== (rows[0] ?? row).isDate)
          throw new CellError('submit has both times and plain seconds');
        if (row && rows.push(row) > MOST_JOBS) throw new CellError(`a trace may have at most ${MOST_JOBS} jobs`);
        return null;
      },
    });
  } catch (error) {
    if (error instanceof CsvError) throw new InputError(`${source}:${String(error.lines)}: ${error.message}`);
    throw error instanceof CellError ? new InputError(`${source}:${line}: ${error.message}`) : error;
  }
  if (rows.length === 0) throw new InputError(`${source} has no job`);
  const origin = rows[0]?.isDate ? smallest(rows.map(({ job }) => job.submit)) : 0;
  const { unknown = [] } = reader ?? {};
  return {
    jobs: rows.map(({ job }) => ({ ...job, submit: job.submit - origin })),
    warnings: unknown.length > 0 ? [`${source}: berth does not use the columns ${someOf(unknown, 10)}`] : [],
  };
}

/** `path` is a file, or - for standard input. */
export async function loadTrace(path: string): Promise<Trace> {
  return parseTrace(await readText(path, MOST_BYTES), nameOf(path));
}
