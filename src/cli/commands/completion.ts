// Completion scripts, made from the commands' own definitions.
import { Argument, Command, type Option } from 'commander';

function flagsOf({ options }: Command): string[] {
  return options.flatMap(({ short, long }) => [short ?? [], long ?? []].flat());
}

function bash({ commands }: Command): string {
  const choices = commands.flatMap((command) =>
    command.options.flatMap(({ short, long, argChoices }) =>
      argChoices
        ? [short ?? [], long ?? []]
            .flat()
            .map((flag) => `    '${command.name()} ${flag}') words='${argChoices.join(' ')}' ;;`)
        : [],
    ),
  );
  return [
    '_berth() {',
    '  local word="${COMP_WORDS[COMP_CWORD]}" words=',
    `  if [ "$COMP_CWORD" = 1 ]; then words='${commands.map((command) => command.name()).join(' ')}'`,
    '  elif [[ $word == -* ]]; then case "${COMP_WORDS[1]}" in',
    ...commands.map((command) => `    ${command.name()}) words='${[...flagsOf(command), '--help'].join(' ')}' ;;`),
    '  esac; else case "${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD-1]}" in',
    ...choices,
    '  esac; fi',
    '  COMPREPLY=($(compgen -W "$words" -- "$word"))',
    '}',
    'complete -o default -F _berth berth',
  ].join('\n');
}

function zsh(program: Command): string {
  return `autoload -U +X bashcompinit && bashcompinit\n${bash(program)}`;
}

function fish({ commands }: Command): string {
  const quoted = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;
  const flag = ({ short, long, required, argChoices, description }: Option): string =>
    [
      short && `-s ${short.slice(1)}`,
      long && `-l ${long.slice(2)}`,
      argChoices ? `-x -a ${quoted(argChoices.join(' '))}` : required && '-r',
      `-d ${quoted(description)}`,
    ]
      .filter(Boolean)
      .join(' ');
  return commands
    .flatMap((command) => [
      `complete -c berth -f -n __fish_use_subcommand -a ${command.name()} -d ${quoted(command.description())}`,
      ...command.options.map(
        (option) => `complete -c berth -n '__fish_seen_subcommand_from ${command.name()}' ${flag(option)}`,
      ),
    ])
    .join('\n');
}

const SHELLS = { bash, zsh, fish };

export function completionCommand(program: Command): Command {
  return new Command('completion')
    .description('print a completion script; load it with: source <(berth completion bash)')
    .addArgument(new Argument('<shell>').choices(Object.keys(SHELLS)))
    .action((shell: keyof typeof SHELLS) => void process.stdout.write(`${SHELLS[shell](program)}\n`));
}
