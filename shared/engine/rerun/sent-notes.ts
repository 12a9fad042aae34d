// Keeps two reruns of one run from both sending a record whose work isn't idempotent.
//
// Before a rerun sends such a record, it leaves a note in the first run's `.work/`. A record's notes are numbered, and
// only one writer can create each. A rerun may add the next one if the last is by a run that it descends from, since
// its rerun tasks then tell what came of that.
import { text } from 'node:stream/consumers';
import { SENT_BY_RERUN, type Summary } from '../../contracts/messages.ts';
import { UsageError } from '../../core/errors.ts';
import type { Blobs } from '../../core/ports.ts';
import { jobAt } from '../../job/chain.ts';
import { withoutMembers } from '../../pipeline/batch/members.ts';
import type { TaskContext } from '../../pipeline/context.ts';
import { execute } from '../../pipeline/execute.ts';
import { repeatableFor, rerunTaskOf } from '../../pipeline/idempotency.ts';
import { type Completed, NO_OUTPUT, type Outcome } from '../../pipeline/outcome.ts';
import type { RunFacts } from '../../pipeline/scope.ts';
import type { SendGate } from '../../pipeline/stages.ts';
import type { Batch, Task } from '../../pipeline/task.ts';
import type { Descent } from '../request.ts';

interface Note {
  run: string;
  name: string;
  at: number;
}

/** A rerun, as far as its notes are concerned. */
interface Reader {
  id: string;
  descent: Descent;
  runtime: { blobs: Blobs; clock: { now(): number } };
}

const AT_ONCE = 32;
const NO_TEXT = Buffer.alloc(0);

/** `own` is the earlier run's, if that was a rerun too. The time is there because a stack's ids can be used again. */
export function descentFrom({ run, startedAt }: Summary, workFolder: string, own: Descent | undefined): Descent {
  return {
    ancestors: [...(own?.ancestors ?? []), run],
    folders: [...(own?.folders.slice(0, 1) ?? []), `${workFolder}.work/reruns/${Date.parse(startedAt)}/`],
    startedAt: own?.startedAt ?? Date.parse(startedAt),
  };
}

async function readNotes(blobs: Blobs, prefix: string): Promise<Note[]> {
  const notes: Note[] = [];
  while (await blobs.describe(prefix + notes.length)) {
    try {
      notes.push(JSON.parse(await text(blobs.read(prefix + notes.length))));
    } catch (error) {
      // Its writer removes a note if the request was never sent, and may just have done so.
      if (await blobs.describe(prefix + notes.length)) throw error;
    }
  }
  return notes;
}

/** The note that keeps this rerun from sending the record, if any. */
function objection({ id, descent, runtime }: Reader, notes: Note[], repeatableMs: number): Note | undefined {
  if (descent.again || notes.some(({ run }) => run === id)) return undefined;
  const others = notes.slice(notes.findLastIndex(({ run }) => descent.ancestors.includes(run)) + 1);
  const isKeyRemembered = repeatableMs > 0 && others.every(({ at }) => runtime.clock.now() - at < repeatableMs);
  return isKeyRemembered ? undefined : others.at(-1);
}

/** The name of another rerun that sent a record, or may have. The task is one that `withRepeatable` gave. */
export async function senderOf(reader: Reader, { index, repeatableMs }: Task): Promise<string | undefined> {
  if (repeatableMs === undefined) return undefined;
  for (const folder of reader.descent.folders) {
    const note = objection(reader, await readNotes(reader.runtime.blobs, `${folder}${index}-`), repeatableMs);
    if (note) return note.name;
  }
  return undefined;
}

/** Marks a record's tasks if any of their work isn't idempotent. */
export async function withRepeatable(facts: RunFacts, tasks: Task[]): Promise<Task[]> {
  let least = Number.POSITIVE_INFINITY;
  for (const task of tasks) least = Math.min(least, await repeatableFor(facts, task));
  return tasks.map((task) => ({ ...task, repeatableMs: Number.isFinite(least) ? least : undefined }));
}

/** Throws if other reruns have left this one nothing to send. Once `mustPause`, it is left to the lanes to skip them. */
export async function refuseIfAllSent(
  reader: Reader,
  records: AsyncIterable<Task[]>,
  mustPause: () => boolean,
): Promise<void> {
  const senders = new Set<string>();
  const batch: Task[][] = [];
  async function isAnyLeft(): Promise<boolean> {
    const left = batch.splice(0).map(async (tasks) => {
      const sender = await senderOf(reader, tasks[0] as Task);
      if (sender) senders.add(sender);
      return !sender && tasks.some(({ isDoubtful }) => !isDoubtful);
    });
    return (await Promise.all(left)).includes(true);
  }
  for await (const tasks of records) if (batch.push(tasks) >= AT_ONCE && ((await isAnyLeft()) || mustPause())) return;
  if ((await isAnyLeft()) || senders.size === 0) return;
  throw new UsageError(
    `An earlier rerun (${[...senders].slice(0, 5).join(', ')}) ${SENT_BY_RERUN} ` +
      'To go on from where it ended, rerun that one. To send them once more, add --again ("again": true in a message).',
  );
}

/** Gives the notes that it added, or the other rerun's that stands in the way. */
async function addNotes(reader: Reader, index: number, repeatableMs: number): Promise<string[] | Note> {
  const { id, descent, runtime } = reader;
  const own = Buffer.from(
    JSON.stringify({ run: id, name: descent.name ?? id, at: runtime.clock.now() } satisfies Note),
  );
  const added: string[] = [];
  for (const folder of descent.folders) {
    for (;;) {
      const notes = await readNotes(runtime.blobs, `${folder}${index}-`);
      if (notes.some(({ run }) => run === id)) break;
      const other = objection(reader, notes, repeatableMs);
      if (other) return other;
      const location = `${folder}${index}-${notes.length}`;
      if (!(await runtime.blobs.create(location, own, 'application/json'))) continue;
      added.push(location);
      break;
    }
  }
  return added;
}

export const sentElsewhere = (warning: string): Completed => ({
  kind: 'skipped',
  output: NO_OUTPUT,
  isSentElsewhere: true,
  warnings: [warning],
});

const sentByRerun = ({ name }: Note): Completed =>
  sentElsewhere(`Records that an earlier rerun (${name}) sent, or may have, were skipped. --again sends them too.`);

const deliveredNote = ({ descent }: Reader, index: number): string => `${descent.folders[0]}${index}-delivered`;

/** What becomes of a record's tasks if another rerun's note stands in the way. */
type Skip = (task: Task) => Completed;

/** Under `order`, the records after it may go only if the other rerun is known to have delivered it. Until then it is passed on. */
async function skipFor(note: Note, reader: Reader, context: TaskContext, index: number): Promise<Skip> {
  if (!context.job.order || (await reader.runtime.blobs.describe(deliveredNote(reader, index))))
    return () => sentByRerun(note);
  const skipped = sentElsewhere(
    `Records that an earlier rerun (${note.name}) sent, and may not have delivered, were skipped. They hold back the later ones with their value of order.`,
  );
  return (task) => ({ ...skipped, kind: 'skipped', rerunTask: rerunTaskOf(context, task, undefined, 'stopped') });
}

/** For `order`. A note that can't be written only makes another rerun cautious. */
export async function noteDelivered(reader: Reader, index: number): Promise<void> {
  await Promise.allSettled([reader.runtime.blobs.create(deliveredNote(reader, index), NO_TEXT, 'text/plain')]);
}

/** In a chain or in windows, another task of the record may have gone out under the same note. One that stays is only cautious. */
async function removeIfUnsent(reader: Reader, { job }: TaskContext, added: string[], outcome: Outcome): Promise<void> {
  const own = outcome.kind === 'divided' ? outcome.whole : outcome;
  if (!job.then && !job.windows && own && own.kind !== 'postponed' && !own.request?.mayHaveArrived)
    await Promise.allSettled(added.map((location) => reader.runtime.blobs.remove(location)));
}

/** If another rerun has any of its records, the rest go on as a smaller batch. */
async function executeBatch(reader: Reader, batch: Batch, context: TaskContext, gate: SendGate): Promise<Outcome> {
  const toNote = [...new Map(batch.members.map(({ index, repeatableMs }) => [index, repeatableMs]))];
  const added: string[] = [];
  const others = new Map<number, Skip>();
  while (toNote.length > 0) {
    const noting = toNote.splice(0, AT_ONCE).map(async ([index, repeatableMs]) => {
      const notes = repeatableMs === undefined ? [] : await addNotes(reader, index, repeatableMs);
      if (Array.isArray(notes)) added.push(...notes);
      else others.set(index, await skipFor(notes, reader, context, index));
    });
    await Promise.all(noting);
  }
  if (others.size > 0) return withoutMembers(batch, (task) => others.get(task.index)?.(task));
  const outcome = await execute(batch, context, gate);
  await removeIfUnsent(reader, context, added, outcome);
  return outcome;
}

/** `execute` for a rerun, which first notes each record that isn't idempotent, or skips it. */
export async function executeNoted(reader: Reader, task: Task, context: TaskContext, gate: SendGate): Promise<Outcome> {
  const { index, repeatableMs, isDoubtful, followsFailure } = task;
  if (task.members) return executeBatch(reader, task as Batch, context, gate);
  // A record that is to join a batch is noted with that.
  const joinsBatch = jobAt(context.job, task).batch && !task.resultLink;
  if (repeatableMs === undefined || isDoubtful || followsFailure || joinsBatch) return execute(task, context, gate);
  const added = await addNotes(reader, index, repeatableMs);
  if (!Array.isArray(added)) return (await skipFor(added, reader, context, index))(task);
  const outcome = await execute(task, context, gate);
  await removeIfUnsent(reader, context, added, outcome);
  return outcome;
}
