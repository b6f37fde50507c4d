import type { FastifyInstance } from 'fastify';
export function addPage(_app: FastifyInstance, _source: unknown): void {}
