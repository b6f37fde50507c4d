// The CEL selectors of device classes and claims. Tenants write those of claims, so they are as bounded as a policy's.
import QuickLRU from 'quick-lru';
import type { Attribute, Device } from '../../../cluster/model/devices/devices.ts';
import { entryOf } from '../../../util/collections.ts';
import { messageOf } from '../../../util/errors.ts';
import { type Dialect, compileBounded } from '../cel/bounded.ts';
import { semver } from '../cel/library.ts';

const BY_DOMAIN = 'map<string, map<string, dyn>>';
const MOST_SELECTORS = 1000;

/** `error` is one that kube-scheduler would have too. `unjudged` says what berth cannot evaluate. */
export type Selection = boolean | { readonly error: string } | { readonly unjudged: string };

function celValue(attribute: Attribute | undefined): unknown {
  if (attribute?.type === 'int') return BigInt(attribute.value);
  return attribute?.type === 'version' ? semver(attribute.value) : attribute?.value;
}

function byDomain<T>(
  entries: ReadonlyMap<string, T>,
  convert: (value: T) => unknown,
): Map<string, Map<string, unknown>> {
  const domains = new Map<string, Map<string, unknown>>();
  for (const [key, value] of entries) {
    const [domain = '', name = ''] = key.split('/');
    entryOf(domains, domain, () => new Map()).set(name, convert(value));
  }
  return domains;
}

class DeviceVariable {
  readonly driver: string;
  readonly #device: Device;

  constructor(device: Device) {
    this.driver = device.driver;
    this.#device = device;
  }

  get attributes(): unknown {
    return byDomain(this.#device.attributes, celValue);
  }

  get capacity(): unknown {
    return byDomain(this.#device.capacity, (amount) => amount);
  }
}

const DIALECT: Dialect = {
  declare: (environment) =>
    environment
      .registerType('Device', {
        ctor: DeviceVariable,
        fields: { driver: 'string', attributes: BY_DOMAIN, capacity: BY_DOMAIN },
      })
      .registerVariable('device', 'Device'),
  variables: ['device'],
  fields: ['driver', 'attributes', 'capacity'],
  missingKeys: { [BY_DOMAIN]: ['map<string, dyn>', new Map()] },
  optionalTypes: true,
};

function selectionOf(result: unknown): Selection {
  if (typeof result === 'boolean') return result;
  if (!(result instanceof Error)) return { error: 'the result is not a boolean' };
  // Any other failure may be a gap in the CEL library.
  const [, key] = /^No such key: (.*)/.exec(result.message) ?? [];
  return key === undefined ? { unjudged: result.message } : { error: `no such key: ${key}` };
}

function compile(source: string): (device: Device) => Selection {
  try {
    const { evaluate } = compileBounded(source, ['bool', 'dyn'], DIALECT);
    const results = new WeakMap<Device, Selection>();
    return (device) => {
      let result = results.get(device);
      if (result === undefined)
        results.set(device, (result = selectionOf(evaluate({ device: new DeviceVariable(device) }))));
      return result;
    };
  } catch (error) {
    return () => ({ unjudged: messageOf(error) });
  }
}

/** The claims of one workload all have the same selectors, and a device changes only with its slice. */
const compiled = new QuickLRU<string, (device: Device) => Selection>({ maxSize: MOST_SELECTORS });

/** Tries the selectors in order, up to the first that is not true. `owner` names them in a failure. */
export function select(selectors: readonly string[], owner: string, device: Device): Selection {
  for (const [index, source] of selectors.entries()) {
    const result = entryOf(compiled, source, () => compile(source))(device);
    if (result === true) continue;
    if (result === false) return false;
    return 'error' in result
      ? { error: `${owner}: selector #${index}: CEL runtime error: ${result.error}` }
      : { unjudged: `selector #${index} of ${owner} (${result.unjudged})` };
  }
  return true;
}
