/** The folders of src. Each imports only from those after it, and from those on its own line. */
const LAYERS = [
  'cli',
  'extender/server',
  'extender',
  'page',
  ...['replay', 'explain', 'savings', 'rebalance', 'simulate', 'check', 'diagnosis', 'changes'].map(
    (name) => `analysis/${name}`,
  ),
  ...['pod-lifecycle', 'manifests', 'api-server', 'opening'].map((name) => `analysis/${name}`),
  'config',
  ...['groups', 'cycle', 'policy', 'rules'].map((name) => `scheduling/${name}`),
  ...['snapshot', 'dumps', 'node-load', 'kube', 'cache'].map((name) => `cluster/${name}`),
  'cluster/(workloads|model)',
  'util',
];

/** An import names a folder of the same parent without that parent. */
function patternOf(above, folder) {
  const [parent, name] = above.split('/');
  if (name === undefined) return parent;
  return folder.split('/')[0] === parent ? name : above;
}

const layerRules = LAYERS.slice(1).map((folder, index) => {
  const above = LAYERS.slice(0, index + 1).map((each) => patternOf(each, folder));
  const regex = `^(\\.\\.?/)+(?:index\\.ts$|(?:${above.join('|')})/)`;
  const message = 'A folder imports only from those after it in oxlint.config.mjs.';
  return {
    files: [`src/${folder.replace(/\((.*)\|(.*)\)/, '{$1,$2}')}/**`],
    excludeFiles: LAYERS.filter((each) => each.startsWith(`${folder}/`)).map((each) => `src/${each}/**`),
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
    'vitest/expect-expect': ['error', { assertFunctionNames: ['expect', 'expectText', 'expectAgreement'] }],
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
