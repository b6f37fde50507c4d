/** What one call may hold. docs/reference/extender.md lists them. */
export const LIMITS = {
  bodyBytes: 256 * 2 ** 20,
  /** For bind and explain, which never carry nodes. */
  smallBodyBytes: 4 * 2 ** 20,
  /** A call without its whole nodes. */
  parsedBytes: 64 * 2 ** 20,
  nesting: 100,
  /** JSON values that are parsed at once: a call without its whole nodes, or one whole node. */
  values: 2_000_000,
  nodes: 20_000,
  /** Nodes in one call that the watch has not brought yet. */
  fetchedNodes: 500,
  concurrentBinds: 2000,
} as const;
