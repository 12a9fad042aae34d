// Starts a process for work that may have to be killed.
import { type ChildProcess, fork } from 'node:child_process';
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The build puts each such entry beside every chunk, with the same extension. `beside` is the caller's own URL. */
export function forkEntry(name: string, beside: string, args: string[] = [], execArgv: string[] = []): ChildProcess {
  return fork(fileURLToPath(new URL(name + extname(beside), beside)), args, {
    env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
    execArgv,
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    // Out of reach of Ctrl-C, after which records in flight still finish. It ends when its channel closes.
    detached: process.platform !== 'win32',
  });
}
