// A credential that a server echoes is masked in rows and errors, and kept out of the tasks that are saved.
import { type Json, type JsonObject, parseOwnJson } from '../../core/json.ts';
import type { Job } from '../../job/index.ts';
import { type Credential, redactorOf } from '../../request/credentials.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import { type Conclusion, type Output, outputOf } from '../outcome.ts';
import { credentialsAbove, credentialsOfChain } from '../prepare/inherited.ts';
import { withJson } from '../rows/tag.ts';
import type { Attempt } from '../stages.ts';
import type { Task } from '../task.ts';
import { rowsAreBodies } from './rows.ts';

export const maskedWarning = (rows: number): string =>
  `${rows} ${rows === 1 ? 'row' : 'rows'} held a credential, as when a server echoes one. It is masked as ***.`;

/** Only a text that holds a credential is parsed, and masking its values keeps it valid JSON. */
const maskedJson = (json: string, redactor: Redactor): string =>
  redactor.finds(json) ? JSON.stringify(redactor.maskJson(parseOwnJson<Json>(json))) : json;

function maskedOutput({ rows, pieces, errors, gathers }: Output, redactor: Redactor, hasFilesAsRows: boolean): Output {
  let masked = 0;
  const maskRow = (row: string): string => {
    const shown = hasFilesAsRows ? row : withJson(row, (json) => maskedJson(json, redactor));
    if (shown !== row) masked++;
    return shown;
  };
  return {
    rows: rows.map(maskRow),
    pieces: pieces?.map(maskRow),
    errors: errors.map((error) => maskedJson(error, redactor)),
    gathers,
    masked,
  };
}

function concealedChildren(
  children: readonly Task[],
  parent: Task,
  credentials: readonly Credential[],
  redactor: Redactor,
): Task[] {
  const { record, concealed = null, ancestors: above = [] } = parent;
  const ancestors = [...above, record];
  const all = [...(parent.concealedAncestors ?? above.map(() => null)), concealed];
  const concealedAncestors = all.some(Boolean) ? all : undefined;
  credentialsAbove.set(ancestors, credentials);
  return children.map((child) => {
    const json = JSON.stringify(child.record);
    const own = redactor.finds(json) && {
      record: redactor.maskJson(child.record) as JsonObject,
      concealed: redactor.conceal(json),
    };
    return Object.assign({}, child, { ancestors, concealedAncestors }, own);
  });
}

const asItIs = (conclusion: Conclusion): Conclusion => conclusion;

/** Masks the conclusion of each saved task that the attempt was for. */
export function echoMasker(job: Job, attempt: Attempt): (conclusion: Conclusion, savedTask: Task) => Conclusion {
  const credentials = credentialsOfChain(attempt);
  if (credentials.length === 0) return asItIs;
  const redactor = redactorOf(credentials);
  return (conclusion, savedTask) =>
    conclusion.isSplit ? conclusion : maskedConclusion(job, conclusion, savedTask, credentials, redactor);
}

export const maskEchoes = (job: Job, attempt: Attempt, conclusion: Conclusion): Conclusion =>
  echoMasker(job, attempt)(conclusion, attempt.savedTask);

function maskedConclusion(
  job: Job,
  conclusion: Conclusion,
  savedTask: Task,
  credentials: readonly Credential[],
  redactor: Redactor,
): Conclusion {
  const mask = (): Output => maskedOutput(outputOf(conclusion), redactor, rowsAreBodies(job));
  const masked = Object.assign({}, conclusion, {
    output: typeof conclusion.output === 'function' ? mask : mask(),
    warnings: conclusion.warnings?.map((warning) => redactor.mask(warning)),
    children: conclusion.children && concealedChildren(conclusion.children, savedTask, credentials, redactor),
  });
  return 'error' in masked
    ? { ...masked, error: { ...masked.error, message: redactor.mask(masked.error.message) } }
    : masked;
}
