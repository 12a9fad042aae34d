// The entry of the process that markup is read in. It holds one document at a time.
import { asRecordError, type ErrorKind } from '../../core/errors.ts';
import { startWatchdog } from '../../core/watchdog.ts';
import type { MediaType } from '../media-type.ts';
import type { MarkupDocument } from './document.ts';
import { loadLibxml2, openDocument } from './open.ts';
import { hasSimplePaths, type MarkupOptions } from './options.ts';

export type Question =
  | { ask: 'open'; bytes: Buffer; type: MediaType; options: MarkupOptions }
  | { ask: 'body' | 'items' }
  | { ask: 'xpath'; path: string };

/** After `limit`, the process is of no more use. */
export type Answer =
  { json: string; spentMs: number } | { error: { kind: ErrorKind; message: string } } | { limit: 'memory' };

const maxBytes = Number(process.argv[2]) * 2 ** 20;

// libxml2's memory is outside the heap and has no limit. It doesn't survive being refused more, so the process ends.
type Memory = { buffer: ArrayBuffer; grow(pages: number): number };
const memory: Memory = Reflect.get(globalThis, 'WebAssembly').Memory.prototype;
const { grow } = memory;
memory.grow = function (pages) {
  if (this.buffer.byteLength + pages * 65_536 > maxBytes) process.exit(2);
  return grow.call(this, pages);
};

let document: MarkupDocument | undefined;

function workOut(question: Question): unknown {
  if (question.ask === 'open') {
    document?.dispose();
    // In case this one can't be opened.
    document = undefined;
    document = openDocument(question.bytes, question.type, question.options);
    return document.warnings;
  }
  if (question.ask === 'xpath') return document?.xpath(question.path);
  return document?.[question.ask]();
}

function answer(question: Question): Answer {
  const startedAt = performance.now();
  try {
    const json = JSON.stringify(workOut(question) ?? null);
    // Matches that overlap can come to many times the document's size.
    return json.length > maxBytes / 3 ? { limit: 'memory' } : { json, spentMs: performance.now() - startedAt };
  } catch (error) {
    if (error instanceof RangeError) return { limit: 'memory' };
    const { kind, message } = asRecordError(error, 'parse');
    return { error: { kind, message } };
  }
}

const within = startWatchdog();

const needsLibxml2 = (question: Question): boolean =>
  question.ask === 'xpath' || (question.ask === 'open' && !hasSimplePaths(question.options));

process.on('message', async ({ questions, timeout }: { questions: Question[]; timeout: number }) => {
  if (questions.some(needsLibxml2)) await loadLibxml2();
  process.send?.(within(timeout, () => questions.map(answer)));
});
process.send?.('ready');
