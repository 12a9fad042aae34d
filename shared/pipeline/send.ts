// Sends a request and takes in the response's body: to memory, to a work file, or to a file of the run.
import type { Job } from '../job/index.ts';
import { isArchive, opened } from '../response/archive.ts';
import { PARSED_BYTES_PER_BYTE } from '../response/body-budget.ts';
import { arrivedWhole, gathered, toMemory } from '../response/read-body.ts';
import { isStreamed } from '../response/streamed-rows.ts';
import { DEFAULT_MAX_SIZE, limited } from '../response/unpack.ts';
import { exchange, type Untimed } from '../transport/exchange.ts';
import type { Reply } from '../transport/undici/wire.ts';
import { formatOf } from './classify/read.ts';
import type { TaskContext } from './context.ts';
import { FileReceiver } from './receive/download.ts';
import { Intake } from './receive/intake.ts';
import { isUnaskedPart, onlyAPart } from './receive/ranges.ts';
import { toMemoryOrSpool } from './receive/spool.ts';
import {
  type Answered,
  type Content,
  isSuccess,
  type PreparedRequest,
  type SendPermit,
  sendsIdempotent,
  type Unanswered,
} from './stages.ts';

const PARTIAL_CONTENT = 206;

/** A body that came with its head and is used as it is needs no room, and no wait. */
function smallContent(job: Job, reply: Reply): Content | undefined {
  const bytes = arrivedWhole(reply, job.response.maxSize ?? DEFAULT_MAX_SIZE);
  return bytes && !isArchive(bytes) ? { bytes } : undefined;
}

async function receive(context: TaskContext, attempt: PreparedRequest, reply: Reply, intake: Intake): Promise<Content> {
  const { job } = context;
  const { maxSize = DEFAULT_MAX_SIZE } = job.response;
  if (isSuccess(reply.status) && isStreamed(job)) return toMemoryOrSpool(context, attempt, reply, intake);
  const makeRoom = (bytes: number) => intake.makeRoom(bytes, PARSED_BYTES_PER_BYTE);
  const content = await toMemory(reply, maxSize, makeRoom);
  const holdsRows =
    isSuccess(reply.status) &&
    isArchive(content.bytes) &&
    !['auto', 'text', 'base64'].includes(formatOf(job, attempt.pager, reply));
  return holdsRows ? { bytes: await gathered(limited(opened([content.bytes], maxSize), maxSize), makeRoom) } : content;
}

/** An answer's body holds room in memory until `conclude`. Whoever drops one instead calls `content.room?.release()`. */
export async function send(
  context: TaskContext,
  attempt: PreparedRequest,
  permit: SendPermit,
): Promise<Answered | Unanswered> {
  const { clock, connections, sendHop } = context;
  const { jar, redactor } = attempt;
  const file = context.job.response.as === 'file' ? new FileReceiver(context, attempt) : undefined;
  const request = file ? await file.request() : attempt.request;
  const sentAt = clock.now();
  const timeout = Math.max(1, permit.endsAt - sentAt);
  const inTime =
    request.connection.timeout > timeout ? { ...request, connection: { ...request.connection, timeout } } : request;
  const transport = { clock, connections, sendHop, redactor, cutoff: permit.cutoff, jar, record: attempt.task.index };
  const takeIn = async (head: Reply, untimed: Untimed): Promise<Content> => {
    const intake = new Intake(clock, permit, sendsIdempotent(attempt), untimed);
    let content: Content | undefined;
    try {
      content = await (file?.takes(head) ? file.receive(head, intake) : receive(context, attempt, head, intake));
      return intake.room ? { ...content, room: intake.room } : content;
    } finally {
      intake.end(content !== undefined);
    }
  };
  const sent = await exchange(
    inTime,
    transport,
    (head, untimed) => {
      if (file) return takeIn(head, untimed);
      if (head.status === PARTIAL_CONTENT && isUnaskedPart(attempt, head)) throw onlyAPart();
      return smallContent(context.job, head) ?? takeIn(head, untimed);
    },
    attempt.resultLink,
  );
  const { content, failure, url, resultLink, attempted } = sent;
  const reply = file?.wholeReply ?? sent.reply;
  const elapsedMs = clock.now() - sentAt;
  if (!failure)
    return { kind: 'answered', attempt, url, sentAt, elapsedMs, resultLink, attempted, reply, content } as Answered;
  const hasKeptBytes = file?.hasKeptBytes;
  return {
    kind: 'unanswered',
    attempt,
    url,
    sentAt,
    elapsedMs,
    resultLink,
    attempted,
    reply,
    failure,
    hasKeptBytes,
  };
}
