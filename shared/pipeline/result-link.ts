// A POST that is answered with a 302 or 303 has been carried out. Its task keeps the link to the result, and goes on
// from there. A later attempt builds the request as usual, for its headers and credentials, and sends only the GET.
import { RecordError } from '../core/errors.ts';
import { parseUrl } from '../request/url.ts';
import type { Redactor } from '../secrets/redactor.ts';
import type { ResultLink } from '../transport/exchange.ts';
import type { Exchange } from './stages.ts';
import type { Task } from './task.ts';

/** For the task that goes on from an exchange. An idempotent request keeps none, since starting over gets a fresh link. */
export function linkToKeep({ attempt, resultLink }: Exchange): Task['resultLink'] {
  const { request, task } = attempt;
  if (task.resultLink || !resultLink || request?.idempotent) return task.resultLink;
  return { ...resultLink, url: attempt.redactor.conceal(JSON.stringify(resultLink.url.href)) };
}

/** Call it once the request is built, so that `redactor` has every secret that the server could have echoed. */
export function keptLink({ resultLink }: Task, redactor: Redactor): ResultLink | undefined {
  if (!resultLink) return undefined;
  const url = redactor.canReveal(resultLink.url) && parseUrl(JSON.parse(redactor.reveal(resultLink.url)));
  if (url) return { ...resultLink, url };
  throw new RecordError(
    'redirect',
    'The request was carried out, but the link to its result held a secret that the job no longer gives.',
  );
}
