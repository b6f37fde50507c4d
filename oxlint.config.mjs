/** The folders of src. Each imports only from those after it. */
const LAYERS = [
  'cli',
  'server',
  'page',
  'webhook',
  'extender',
  'savings',
  'rebalance',
  'simulate',
  'check',
  'explain',
  'workloads',
  'manifests',
  'snapshot',
  'config',
  'node-load',
  'kube',
  'scheduler',
  'policy',
  'rules',
  'cache',
  'model',
  'telemetry',
  'util',
];

const layerRules = LAYERS.slice(1).map((folder, index) => {
  const regex = `^(\\.\\./)+(?:index\\.ts$|(?:${LAYERS.slice(0, index + 1).join('|')})/)`;
  const message = 'A folder imports only from those after it in oxlint.config.mjs.';
  return {
    files: [`src/${folder}/**`],
    rules: { 'no-restricted-imports': ['error', { patterns: [{ regex, message }] }] },
  };
});

const unsafeRules = (level) =>
  Object.fromEntries(
    ['argument', 'assignment', 'call', 'member-access', 'return'].map((what) => [
      `typescript/no-unsafe-${what}`,
      level,
    ]),
  );

export default {
  plugins: ['typescript', 'oxc', 'unicorn', 'import', 'vitest'],
  categories: { correctness: 'error', suspicious: 'error' },
  ignorePatterns: ['dist'],
  rules: {
    eqeqeq: 'error',
    'import/no-cycle': ['error', { ignoreTypes: false }],
    'typescript/no-explicit-any': 'error',
    'typescript/no-non-null-assertion': 'error',
    'typescript/no-misused-promises': 'error',
    ...unsafeRules('error'),
    'typescript/explicit-function-return-type': ['error', { allowExpressions: true }],
    'typescript/consistent-return': 'off',
    'unicorn/consistent-function-scoping': 'off',
    'vitest/expect-expect': ['error', { assertFunctionNames: ['expect', 'expectText'] }],
    'vitest/valid-expect': ['error', { maxArgs: 2 }],
  },
  overrides: [
    {
      files: ['**/*.test.ts', '*.mjs'],
      rules: { 'typescript/explicit-function-return-type': 'off', ...unsafeRules('off') },
    },
    ...layerRules,
  ],
};
