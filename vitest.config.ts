import { defineConfig } from 'vitest/config';

// berth keeps no state in modules, so a worker loads them once for all its files.
const common = {
  setupFiles: ['test/support/file-setup.ts'],
  isolate: false,
};

export default defineConfig({
  test: {
    // End-to-end tests mostly wait, so more workers than cores pay off. With more still, two cores miss berth's deadlines.
    maxWorkers: 3,
    projects: [
      // Not part of `npm test`: it needs root and buildah.
      { test: { name: 'image', include: ['test/image/*.test.ts'], ...common, testTimeout: 600_000 } },
      // Nor is this: it needs root and qemu, and emulation is slow.
      {
        test: {
          name: 'pod',
          include: ['test/pod/*.test.ts'],
          ...common,
          testTimeout: 1_200_000,
          hookTimeout: 1_200_000,
        },
      },
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], ...common, testTimeout: 60_000 } },
      {
        test: {
          name: 'protocol',
          include: ['test/protocol/**/*.test.ts'],
          ...common,
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          ...common,
          // The Go programs live briefly and share the cores, so collecting garbage and idle threads only waste time.
          env: { GOGC: '400', GOMAXPROCS: '1' },
          globalSetup: 'test/support/global-setup.ts',
          testTimeout: 180_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
