// The floor for any extender on Node.js: it parses each call, passes every node and names a winner.
import { createServer } from 'node:http';
import { isObject } from '../src/util/field.ts';

createServer((request, response) => {
  const chunks: Buffer[] = [];
  request.on('data', (chunk: Buffer) => chunks.push(chunk));
  request.on('end', () => {
    const call: unknown = JSON.parse(Buffer.concat(chunks).toString() || '{}');
    const NodeNames: unknown[] = isObject(call) && Array.isArray(call.NodeNames) ? call.NodeNames : [];
    response.end(JSON.stringify(request.url === '/filter' ? { NodeNames } : [{ Host: NodeNames[0], Score: 10 }]));
  });
}).listen(Number(process.argv[2]), '127.0.0.1');
