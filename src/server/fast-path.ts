// kube-scheduler makes three calls for each pod, and Node's HTTP server spends more on them than the rules do.
// They always have one plain shape, so that shape is answered straight from the socket. This is no HTTP parser: at the
// first sign of anything else, the connection goes to Node's server, with every byte that is not yet answered.
import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import { type Head, plainHead, replyBytes } from './plain-call.ts';
import type { Endpoints, Reply } from './verbs.ts';

/** Time-outs are checked this often. A timer on each socket would be reset at every read and write. */
const SWEEP_MS = 1000;

class Connection {
  readonly #socket: Socket;
  readonly #server: Server;
  readonly #endpoints: Endpoints;
  readonly #toHttp: () => void;
  #received: Buffer[] = [];
  #size = 0;
  #head: Head | undefined;
  #answering = false;
  #hasAnswered = false;
  /** How long it has been idle, or in its present call. */
  #ageMs = 0;

  constructor(socket: Socket, server: Server, endpoints: Endpoints, toHttp: () => void) {
    this.#socket = socket;
    this.#server = server;
    this.#endpoints = endpoints;
    this.#toHttp = toHttp;
    socket.on('data', this.#receive).on('end', this.#end).on('error', this.#drop);
  }

  get isIdle(): boolean {
    // A connection is opened for a call, which may be just behind it.
    const isNew = !this.#hasAnswered && this.#ageMs <= SWEEP_MS;
    return !isNew && !this.#answering && this.#size === 0 && this.#socket.writableLength === 0;
  }

  age(ms: number): void {
    const { keepAliveTimeout, requestTimeout } = this.#server;
    this.#ageMs += ms;
    if (!this.#answering && this.#ageMs > (this.#size > 0 ? requestTimeout : keepAliveTimeout)) this.#drop();
  }

  readonly #receive = (chunk: Buffer): void => {
    if (this.#size === 0) this.#ageMs = 0;
    this.#received.push(chunk);
    this.#size += chunk.length;
    // Replies go out in order, so a call that comes before the last one's reply must wait.
    if (this.#answering) this.#socket.pause();
    else this.#advance(chunk);
  };

  readonly #end = (): void => {
    if (!this.#answering) this.#socket.end();
  };

  readonly #drop = (): void => void this.#socket.destroy();

  #advance(chunk: Buffer): void {
    const head = (this.#head ??= plainHead(chunk, this.#endpoints));
    const isReadingReplies = this.#socket.writableLength === 0;
    if (!head || this.#size > head.bodyEnd || !isReadingReplies) return this.#handOver();
    if (this.#size === head.bodyEnd) {
      const call = this.#received.length === 1 ? chunk : Buffer.concat(this.#received);
      this.#received = [];
      this.#size = 0;
      this.#head = undefined;
      this.#answering = true;
      void head.endpoint.answer(call.subarray(head.bodyStart)).then(this.#reply);
    }
  }

  readonly #reply = (reply: Reply): void => {
    this.#answering = false;
    this.#hasAnswered = true;
    this.#ageMs = 0;
    if (this.#socket.destroyed) return;
    // Once the server is stopping, the caller is told not to send another call this way.
    const isLast = !this.#server.listening || this.#socket.readableEnded;
    this.#socket.write(replyBytes(reply, isLast));
    if (isLast) this.#socket.off('data', this.#receive).destroySoon();
    else if (this.#size > 0) this.#handOver();
  };

  #handOver(): void {
    const socket = this.#socket;
    socket.off('data', this.#receive).off('end', this.#end).off('error', this.#drop);
    // What came in while the socket was paused.
    const unread: unknown = socket.read();
    if (Buffer.isBuffer(unread)) this.#received.push(unread);
    this.#toHttp();
    // At once, and not through `unshift`: Node's server reads past the stream, and later bytes could overtake these.
    socket.resume().emit('data', Buffer.concat(this.#received));
  }
}

/** Stands in front of a server without TLS, and keeps its time-outs. */
export class FastPath {
  readonly #connections = new Map<Socket, Connection>();

  constructor(server: Server, endpoints: Endpoints) {
    const httpListeners = server.listeners('connection');
    server.removeAllListeners('connection').on('connection', (socket: Socket) => {
      const forget = (): void => void this.#connections.delete(socket);
      const toHttp = (): void => {
        forget();
        for (const listener of httpListeners) listener.call(server, socket);
      };
      this.#connections.set(socket.once('close', forget), new Connection(socket, server, endpoints, toHttp));
    });
    const sweep = setInterval(() => {
      for (const connection of this.#connections.values()) connection.age(SWEEP_MS);
    }, SWEEP_MS).unref();
    server.once('close', () => clearInterval(sweep));
  }

  closeIdleConnections(): void {
    for (const [socket, { isIdle }] of this.#connections) if (isIdle) socket.destroy();
  }

  closeAllConnections(): void {
    for (const socket of this.#connections.keys()) socket.destroy();
  }
}
