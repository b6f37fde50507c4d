import type { Features } from '../cluster/model/release.ts';
import { defaultPolicy } from '../scheduling/policy/compile.ts';
import { LARGEST_POLICY_BYTES, requirePolicy } from '../scheduling/policy/parse.ts';
import type { Policy } from '../scheduling/policy/policy.ts';
import { type SchedulerSetup, withScheduler } from '../scheduling/policy/scheduler-setup.ts';
import type { CustomRule } from '../scheduling/rules/custom.ts';
import { meaningsWith } from '../scheduling/rules/registry.ts';
import { messageOf } from '../util/errors.ts';
import { type FileWatch, watchContent } from '../util/file-watch.ts';
import type { Runtime } from '../util/telemetry/runtime.ts';
import { STANDARD_INPUT, nameOf, readText } from '../util/text-file.ts';

export function readPolicyText(path: string): Promise<string> {
  return readText(path, LARGEST_POLICY_BYTES);
}

/** `rules` are those of your own that the policy may name. */
export async function loadPolicy(path: string, rules: readonly CustomRule[] = []): Promise<Policy> {
  return requirePolicy(await readPolicyText(path), nameOf(path), meaningsWith(rules)).policy;
}

interface LivePolicyOptions {
  readonly path: string | undefined;
  readonly rules: readonly CustomRule[];
  readonly scheduler: SchedulerSetup | undefined;
  readonly features: Features;
}

/** The policy in force. It follows its file, and outlasts a broken edit. */
export class LivePolicy {
  current: Policy;
  /** kube-scheduler's rules without the policy. */
  stock: Policy;
  /** Why the file as it stands is not in force. */
  problem: string | undefined;
  #options: LivePolicyOptions;
  readonly #runtime: Runtime;
  #file: { readonly path: string; readonly text: string } | undefined;
  #watch: FileWatch | undefined;

  private constructor(options: LivePolicyOptions, runtime: Runtime) {
    this.stock = withScheduler(defaultPolicy(), options.scheduler, options.features);
    this.current = this.stock;
    this.#options = options;
    this.#runtime = runtime;
  }

  /** Throws if the file is broken to begin with. */
  static async read(options: LivePolicyOptions, runtime: Runtime): Promise<LivePolicy> {
    const live = new LivePolicy(options, runtime);
    const { path } = options;
    if (path === undefined) return live;
    const text = await readPolicyText(path);
    live.#adopt(text, path);
    if (path !== STANDARD_INPUT) live.#file = { path, text };
    return live;
  }

  follow(signal: AbortSignal): void {
    if (!this.#file) return;
    const { path, text } = this.#file;
    const onChange = (content: string | Error): void => this.#onChange(content, path);
    this.#watch = watchContent(text, () => readPolicyText(path), onChange, signal);
  }

  setFeatures(features: Features): void {
    this.#options = { ...this.#options, features };
    this.stock = withScheduler(this.stock, this.#options.scheduler, features);
    this.current = withScheduler(this.current, this.#options.scheduler, features);
  }

  async reload(): Promise<void> {
    await this.#watch?.force();
  }

  #adopt(text: string, path: string): void {
    const { policy, warnings } = requirePolicy(text, nameOf(path), meaningsWith(this.#options.rules));
    for (const warning of warnings) this.#runtime.log.warn(warning);
    this.current = withScheduler(policy, this.#options.scheduler, this.#options.features);
    this.problem = undefined;
  }

  #onChange(content: string | Error, path: string): void {
    const { log, metrics } = this.#runtime;
    try {
      if (content instanceof Error) throw content;
      this.#adopt(content, path);
      log.info({ hash: this.current.hash }, 'policy reloaded');
    } catch (error) {
      this.problem = messageOf(error);
      log.error({ hash: this.current.hash }, `keeping the last good policy: ${this.problem}`);
    }
    metrics.count('policy_reloads_total', this.problem === undefined ? 'ok' : 'error');
  }
}
