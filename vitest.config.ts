import { defineConfig } from 'vitest/config';

const setupFiles = ['test/support/file-setup.ts'];

export default defineConfig({
  test: {
    // End-to-end tests mostly wait, so more workers than cores pay off.
    maxWorkers: 4,
    projects: [
      // Not part of `npm test`: it needs root and buildah.
      { test: { name: 'image', include: ['test/image/*.test.ts'], setupFiles, testTimeout: 600_000 } },
      // Nor is this: it needs root and qemu, and emulation is slow.
      {
        test: {
          name: 'pod',
          include: ['test/pod/*.test.ts'],
          setupFiles,
          testTimeout: 1_200_000,
          hookTimeout: 1_200_000,
        },
      },
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], setupFiles, testTimeout: 60_000 } },
      {
        test: {
          name: 'protocol',
          include: ['test/protocol/**/*.test.ts'],
          setupFiles,
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          setupFiles,
          // The Go programs live briefly, so collecting their garbage is mostly wasted time.
          env: { GOGC: '400' },
          globalSetup: 'test/support/global-setup.ts',
          testTimeout: 180_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
