// The ports, as one worker sees them.
import type { Runtime } from '../../../shared/engine/runtime.ts';
import type { Worker } from './worker.ts';
import type { World } from './world.ts';

const NO_SECRETS = { read: async () => undefined, howToSupply: () => '' };

function blobsOf(world: World, worker: Worker): Runtime['blobs'] {
  const { storage } = world;
  const call = <Result>(name: string, location: string, effect: () => Result) =>
    worker.call(`blobs.${name} ${location}`, effect);
  const put = (location: string, bytes: Buffer) => {
    storage.files.set(location, bytes);
    world.notePut(worker, location, bytes);
  };
  return {
    uri: (location) => `s3://bucket/${location}`,
    async put(location, body) {
      const bytes = Buffer.concat(body instanceof Uint8Array ? [body] : await Array.fromAsync(body));
      await call('put', location, () => put(location, bytes));
    },
    create: (location, body) =>
      call('create', location, () => {
        const isNew = !storage.files.has(location);
        if (isNew) put(location, Buffer.from(body));
        return isNew;
      }),
    describe: (location) => call('describe', location, () => storage.describe(location)),
    async *read(location, options) {
      if (location === 'input.jsonl' && options?.range?.start) world.saw('a plan that resumed within its input');
      const bytes = await call('read', location, () => storage.read(location, options));
      world.noteRead(worker, bytes);
      yield bytes;
    },
    remove: (location) => call('remove', location, () => void storage.files.delete(location)),
    removeFolder: (folder) => call('removeFolder', folder, () => storage.removeFolder(folder)),
    beginUpload: (location) => call('beginUpload', location, () => storage.beginUpload()),
    uploadPart: (location, upload, part) => call('uploadPart', location, () => storage.uploadPart(upload, part)),
    completeUpload: (location, upload, receipts) =>
      call('completeUpload', location, () => storage.completeUpload(location, upload, receipts)),
  };
}

export function runtimeOf(world: World, worker: Worker): Runtime {
  const { storage, sqs, clock } = world;
  return {
    ledger: {
      read: (key) => worker.call(`ledger.read ${key}`, () => storage.items.get(key)),
      write: (key, text, expected) =>
        worker.call(`ledger.write ${key}`, () => {
          const isWritten = storage.write(key, text, expected);
          if (isWritten) world.noteWrite(worker, text);
          return isWritten;
        }),
    },
    queue: {
      // A call for each, so that a fault can leave a batch half sent.
      async send(wakeUps, delayMs) {
        for (const wakeUp of wakeUps)
          await worker.call(`queue.send ${wakeUp.stage}#${wakeUp.generation}`, () => sqs.send(wakeUp, delayMs));
      },
    },
    pace: { reserve: (...given) => worker.call('pace.reserve', () => storage.reserve(...given)) },
    blobs: blobsOf(world, worker),
    notifier: { notify: (notice) => worker.call('notifier.notify', () => world.noteNotice(notice)) },
    clock: { now: clock.now, after: worker.after },
    sendHop: (hop, { cutoff }) => world.api.sendHop(worker, hop, cutoff),
    sizes: world.sizes,
    mergesEarly: world.scenario.mergesEarly,
    savesWrites: world.scenario.savesWrites,
    log() {},
    access: () => ({ secrets: NO_SECRETS, files: undefined as any, networks: [], trustsJob: false }),
  };
}
