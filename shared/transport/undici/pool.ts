// The connections to one origin. undici's pool lets each go idle after every answer, which costs 8% more CPU,
// and has no setting against that. The rest is a safeguard, so this one skips it only where it is safe to.
import type * as undici from 'undici';
import { Client } from './internals.ts';

export interface Handler extends undici.Dispatcher.DispatchHandler {
  /** Whether the request may be made again, should the server be closing the socket that it takes. */
  readonly isRepeatable: boolean;
  /** The pool sets it, and the handler calls it once the whole response is there. */
  onAnswered?: () => void;
}

interface Connection {
  client: undici.Client;
  /** On its present socket. */
  answers: number;
  onAnswered(): void;
}

/** A socket that has given this many answers is taken to stay open until its server says otherwise. */
const PROVEN_ANSWERS = 20;

export class Pool {
  readonly #newClient: () => undici.Client;
  readonly #clients = new Set<undici.Client>();
  readonly #connected = new Set<undici.Client>();
  /** Free, and idle for long enough to have seen a server's close. The first has rested longest. */
  readonly #rested: Connection[] = [];
  readonly #justAnswered: Connection[] = [];
  #closesUnannounced = false;

  constructor(origin: string, options: undici.Client.Options) {
    this.#newClient = () => new Client(origin, options);
  }

  get hasFree(): boolean {
    return this.#rested.length > 0;
  }

  get sockets(): number {
    return this.#connected.size;
  }

  dispatch(options: undici.Dispatcher.DispatchOptions, handler: Handler): void {
    const connection = (handler.isRepeatable && this.#justAnswered.pop()) || this.#rested.shift() || this.#open();
    handler.onAnswered = connection.onAnswered;
    if (connection.client.dispatch(options, handler)) this.#rest(connection);
  }

  #open(): Connection {
    const client = this.#newClient();
    const connection: Connection = {
      client,
      answers: 0,
      onAnswered: () => {
        if (++connection.answers >= PROVEN_ANSWERS && !this.#closesUnannounced) this.#justAnswered.push(connection);
      },
    };
    client.on('drain', () => this.#rest(connection));
    client.on('connect', () => this.#connected.add(client));
    client.on('disconnect', (_origin, _targets, { code }) => {
      this.#connected.delete(client);
      connection.answers = 0;
      this.#closesUnannounced ||= code === 'UND_ERR_SOCKET' || code === 'ECONNRESET';
    });
    // After some failures to connect it would never be free again.
    client.on('connectionError', () => this.#clients.delete(client));
    this.#clients.add(client);
    return connection;
  }

  #rest(connection: Connection): void {
    const at = this.#justAnswered.indexOf(connection);
    if (at >= 0) this.#justAnswered.splice(at, 1);
    if (this.#clients.has(connection.client)) this.#rested.push(connection);
  }

  /** Once their requests are done. */
  async close(): Promise<void> {
    await Promise.all([...this.#clients].map((client) => client.close()));
  }

  async destroy(): Promise<void> {
    await Promise.all([...this.#clients].map((client) => client.destroy()));
  }
}
