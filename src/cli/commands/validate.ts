import { Command } from 'commander';
import { readPolicyText } from '../../config/policy-file.ts';
import { policyJsonSchema } from '../../scheduling/policy/json-schema.ts';
import { formatDiagnostic, parsePolicy } from '../../scheduling/policy/parse.ts';
import { nameOf } from '../../util/text-file.ts';
import { plural } from '../../util/text.ts';
import { outputOption } from '../options.ts';
import { print, printJson } from '../output/terminal.ts';

async function validate(path: string, { output }: { readonly output: 'text' | 'json' }): Promise<void> {
  const name = nameOf(path);
  const { policy, diagnostics } = parsePolicy(await readPolicyText(path), name);
  if (!policy) process.exitCode = 2;
  if (output === 'json') return printJson({ valid: policy !== undefined, hash: policy?.hash, faults: diagnostics });
  print((screen) => {
    for (const each of diagnostics)
      screen.line([each.severity === 'error' ? 'red' : 'yellow', formatDiagnostic(name, each)]);
    if (policy)
      screen.line(['green', `${name} is valid`], `: ${plural(policy.profiles.length, 'profile')}, hash ${policy.hash}`);
  });
}

export function validateCommand(): Command {
  return new Command('validate')
    .description('check a policy file, and report every fault')
    .argument('<file>', 'the policy, or - for standard input')
    .addOption(outputOption())
    .action(validate);
}

export function schemaCommand(): Command {
  return new Command('schema')
    .description("print the policy's JSON Schema, for editors")
    .action(() => printJson(policyJsonSchema()));
}
