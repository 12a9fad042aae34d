// What a job's expressions do with the body, which tells whether it has to be JSON.
import type { Expression } from '../expression/expression.ts';
import { expressionsIn } from '../expression/setting.ts';
import type { Job } from '../job/index.ts';
import type { PagingModel } from '../job/paging-models.ts';

export interface BodyUse {
  /** Rows or pages come from inside the body, so anything but JSON would give wrong ones. */
  needsJson: boolean;
  /** Something looks inside the body, if only a rule. */
  prefersJson: boolean;
  /** For a job with no items, the body's fields that its row is made of. */
  rowFields: string[];
}

/** Each path under `body` that it reads. An empty one is the body itself. */
const bodyPaths = ({ pathsRead }: Expression): string[][] =>
  pathsRead.flatMap((path) => {
    const [first, ...rest] = path[0] === 'result' ? path.slice(1) : path;
    return first === 'body' ? [rest] : [];
  });

const readsBody = (expression: Expression): boolean => bodyPaths(expression).length > 0;

/** Such as `body.id`, `body[0]` and `body.{…}`. */
const looksInside = (expression: Expression): boolean =>
  readsBody(expression) && /\bbody`?\s*[.[]/.test(expression.source);

/** Such as `$split(body, "\n")`, `body ~> $trim()` and `body.message ?? body`. */
const TEXT_USE =
  /\$(split|match|contains|substring\w*|replace|trim|string|length|type|\w+case|base64decode|decode\w+)\(\s*body\s*[,)]|\bbody\s*(&|~>\s*\$(split|match|substring|replace|trim))|(&|\?\?|:)\s*body\s*$/;

const takesText = (expression: Expression): boolean => readsBody(expression) && TEXT_USE.test(expression.source);

export const looksInsideBody = (part: unknown): boolean =>
  expressionsIn(part).some((each) => looksInside(each) || each.calls.has('xpath'));

function workOut(job: Job, model: PagingModel | undefined): BodyUse {
  const { response, output, incremental, poll, retry, error, auth } = job;
  const items = response.items ?? job.batch?.results ?? model?.items;
  const forRows = expressionsIn([output.row, output.where]);
  const forData = [...expressionsIn([items, model, incremental, job.windows?.splitIf]), ...forRows];
  const takesJson = (items !== undefined && readsBody(items) && !takesText(items)) || forData.some(looksInside);
  // A preset's total looks at the body's type to tell a list from a search, not to accept text.
  const acceptsText = forData.some((each) => each !== model?.total && takesText(each));
  const rules = expressionsIn([job.batch, poll, retry, error, 'expiredIf' in auth && auth.expiredIf]);
  return {
    needsJson: takesJson && !acceptsText,
    prefersJson: takesJson || (rules.some(looksInside) && !acceptsText && !rules.some(takesText)),
    rowFields: items ? [] : forRows.flatMap(bodyPaths).map(([field = '']) => field),
  };
}

/** A paging model belongs to one job. */
const known = new WeakMap<Job | PagingModel, BodyUse>();

export function bodyUseOf(job: Job, model: PagingModel | undefined): BodyUse {
  let use = known.get(model ?? job);
  if (!use) {
    use = workOut(job, model);
    known.set(model ?? job, use);
  }
  return use;
}
