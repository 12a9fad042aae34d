// `request.cache`: identical requests of one run share an answer.

import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { isInherited } from '../../request/credentials.ts';
import { targetOf } from '../../request/url.ts';
import { classify } from '../classify/index.ts';
import { postpone } from '../conclude/index.ts';
import type { TaskContext } from '../context.ts';
import type { Outcome } from '../outcome.ts';
import type { Answered, PreparedRequest, SendGate, Verdict } from '../stages.ts';

type Answer = Pick<Answered, 'url' | 'reply'> & { bytes: Buffer };

const MIB = 2 ** 20;
/** What an answer takes besides its body and its headers' text. */
const OVERHEAD_BYTES = 1024;
/** Refusals that say nothing lasting about the request. */
const MAY_PASS = new Set([401, 408, 409, 423, 425, 429]);

/** For all of this process's runs together. */
const answers = new LRUCache<string, Answer>({
  maxSize: 32 * MIB,
  maxEntrySize: 8 * MIB,
  sizeCalculation: ({ bytes, reply }) => bytes.length + JSON.stringify(reply.headers).length + OVERHEAD_BYTES,
});
const inFlight = new Map<string, Promise<unknown>>();
/** Requests that were waited for in vain. Their records may each have to send it, so they keep their places while they wait. */
const unkept = new LRUCache<string, true>({ max: 1024 });

const mayBeCached = ({ job }: TaskContext, { request: { idempotent, body }, isKeyed, resultLink }: PreparedRequest) =>
  idempotent && !isKeyed && !resultLink && job.response.as !== 'file' && (!body || body.bytes !== undefined);

/** The page counts, since a scroll's every page is asked for with the same request. */
async function keyOf(
  { run, job, replay }: TaskContext,
  { request, jar, redactor, task }: PreparedRequest,
): Promise<string> {
  const { method, url, spellings, credentials, connection, body } = request;
  const place = [run, replay?.id, job.name, task.ancestors?.length, task.page];
  const sent = [method, url.origin + targetOf(url, spellings), await jar.addTo(request), credentials, connection];
  // An ancestor's credential counts only if it is sent.
  const secrets = [...redactor.entries()].filter(([label]) => !isInherited(label));
  return createHash('sha256')
    .update(JSON.stringify([place, sent, secrets]))
    .update(body?.bytes ?? '')
    .digest('base64');
}

function isLasting(verdict: Verdict): boolean {
  if (verdict.kind === 'accept') return true;
  const { status = 0 } = verdict.exchange.reply ?? {};
  return verdict.kind === 'fail' && !verdict.retryable && status >= 400 && status < 500 && !MAY_PASS.has(status);
}

function keep(key: string, verdict: Verdict): void {
  const { exchange } = verdict;
  if (exchange.kind !== 'answered' || exchange.content.spool || !isLasting(verdict)) return;
  // Copies, since the originals hold on to their socket's buffers.
  const { status, statusText, headers, peer } = exchange.reply;
  const bytes = Buffer.allocUnsafeSlow(exchange.content.bytes.length);
  exchange.content.bytes.copy(bytes);
  answers.set(key, { url: exchange.url, reply: { status, statusText, headers, peer }, bytes });
}

async function judge(context: TaskContext, attempt: PreparedRequest, { url, reply, bytes }: Answer): Promise<Verdict> {
  await attempt.jar.takeFrom(reply.headers, url);
  const unsent = { sentAt: context.clock.now(), elapsedMs: 0, attempted: false };
  return classify(context, { kind: 'answered', attempt, url, reply, content: { bytes }, ...unsent });
}

/** Calls `ask` only if no identical request has been answered, and waits for one that is in flight. */
export async function throughCache(
  context: TaskContext,
  attempt: PreparedRequest,
  gate: SendGate,
  ask: () => Promise<Verdict | Outcome>,
): Promise<Verdict | Outcome> {
  if (!mayBeCached(context, attempt)) return ask();
  const key = await keyOf(context, attempt);
  const other = inFlight.get(key);
  if (other && !unkept.has(key)) {
    await gate.standAside(other);
    if (!answers.has(key)) {
      unkept.set(key, true);
      return postpone(attempt.savedTask, {});
    }
  } else while (inFlight.has(key)) await inFlight.get(key);
  const known = answers.get(key);
  if (known) {
    const verdict = await judge(context, attempt, known);
    // This record's rules want a newer answer.
    if (verdict.kind !== 'accept' && verdict.kind !== 'fail') answers.delete(key);
    return verdict;
  }
  const asked = ask()
    .then((result) => {
      if ('exchange' in result) keep(key, result);
      return result;
    })
    .finally(() => inFlight.delete(key));
  inFlight.set(key, Promise.allSettled([asked]));
  return asked;
}
