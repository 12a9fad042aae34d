// The connections to one origin. undici's own pool offers one again only a turn of the event loop after its answer,
// so requests alternate between twice the sockets, each of which goes idle every time. That costs a tenth more CPU.
import type * as undici from 'undici';
import { Client } from './undici-parts.ts';

export interface Handler extends undici.Dispatcher.DispatchHandler {
  /** The pool sets it, and the handler calls it once the whole response is there. */
  onAnswered?: () => void;
}

interface Connection {
  client: undici.Client;
  isFree: boolean;
  /** On its present socket. */
  answers: number;
  onAnswered(): void;
}

export class Pool {
  readonly #newClient: () => undici.Client;
  readonly #clients: undici.Client[] = [];
  /** The latest is taken first, so that those not needed go idle and close. */
  readonly #free: Connection[] = [];

  constructor(origin: string, options: undici.Client.Options) {
    this.#newClient = () => new Client(origin, options);
  }

  get hasFree(): boolean {
    return this.#free.length > 0;
  }

  get sockets(): number {
    return this.#clients.filter(({ stats }) => stats.connected).length;
  }

  dispatch(options: undici.Dispatcher.DispatchOptions, handler: Handler): void {
    const connection = this.#free.pop() ?? this.#open();
    connection.isFree = false;
    handler.onAnswered = connection.onAnswered;
    // Over HTTP/2 it may have room for more.
    if (connection.client.dispatch(options, handler)) this.#offer(connection);
  }

  #open(): Connection {
    const client = this.#newClient();
    const connection: Connection = {
      client,
      isFree: false,
      answers: 0,
      // Some servers close after every answer without saying so. Until a socket has shown otherwise, it gets undici's pause.
      onAnswered: () => {
        if (++connection.answers > 1) this.#offer(connection);
      },
    };
    client.on('drain', () => this.#offer(connection));
    client.on('connect', () => {
      connection.answers = 0;
    });
    this.#clients.push(client);
    return connection;
  }

  #offer(connection: Connection): void {
    if (!connection.isFree) this.#free.push(connection);
    connection.isFree = true;
  }

  /** Once their requests are done. */
  async close(): Promise<void> {
    await Promise.all(this.#clients.map((client) => client.close()));
  }

  async destroy(): Promise<void> {
    await Promise.all(this.#clients.map((client) => client.destroy()));
  }
}
