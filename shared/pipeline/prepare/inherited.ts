// A credential that a server echoes is kept out of a child's saved task. The child gets it back for its request:
// from memory, or in another process by making its ancestors' requests again without sending them.
import { isFromOutside, RecordError } from '../../core/errors.ts';
import { type JsonObject, parseOwnJson } from '../../core/json.ts';
import { assertProxyMaySee } from '../../request/connection-settings.ts';
import type { RequestContext } from '../../request/context.ts';
import { type Credential, credentialsIn, isInherited, lacksBase64, redactorOf } from '../../request/credentials.ts';
import { isNamed } from '../../request/headers.ts';
import type { HttpRequest } from '../../request/request.ts';
import { parseUrl } from '../../request/url.ts';
import { type Concealed, labelsIn } from '../../secrets/redactor.ts';
import { isBase64Form, withoutBase64Form } from '../../secrets/secret-pieces.ts';
import { contextAt, type TaskContext } from '../context.ts';
import type { Attempt, PreparedRequest, Skipped, Subject, Unsent } from '../stages.ts';
import type { Task } from '../task.ts';
import { build, unprepared, unsent } from './build.ts';

/** The credentials of the requests above, by the list of ancestors, which siblings share. It is never saved. */
export const credentialsAbove = new WeakMap<JsonObject[], readonly Credential[]>();

/** Those of an attempt and of the requests above it. Each label starts with its job's depth. */
export function credentialsOfChain({ redactor, request, task, inherited }: Attempt): readonly Credential[] {
  if (!request || redactor.isEmpty) return inherited;
  const own = credentialsIn(redactor, request, `${task.ancestors?.length ?? 0}/`);
  if (inherited.length === 0) return own;
  // The inherited ones are in the redactor too.
  return [...inherited, ...own.filter(({ label }) => !/^\d+\/\d+\//.test(label))];
}

function revealed(
  record: JsonObject,
  concealed: Concealed | null | undefined,
  credentials: readonly Credential[],
): JsonObject {
  if (!concealed) return record;
  const redactor = redactorOf(credentials);
  if (redactor.canReveal(concealed)) return parseOwnJson(redactor.reveal(concealed));
  throw new RecordError(
    'auth',
    "This record held a credential that its parent's request no longer has. Run the parent's record again.",
  );
}

const ancestorsOf = (
  { ancestors = [], concealedAncestors }: Task,
  credentials: readonly Credential[],
  count?: number,
) => ancestors.slice(0, count).map((each, depth) => revealed(each, concealedAncestors?.[depth], credentials));

async function remakeCredentials(top: TaskContext, child: Task): Promise<readonly Credential[]> {
  const { index, since, window, ancestors = [] } = child;
  let inherited: readonly Credential[] = [];
  for (const depth of ancestors.keys()) {
    const records = ancestorsOf(child, inherited, depth + 1);
    const record = records.pop() as JsonObject;
    // As a retry, it has passed `when` already.
    const task: Task = {
      index,
      since,
      window,
      record,
      ancestors: depth > 0 ? records : undefined,
      page: 1,
      retries: 1,
    };
    const context = contextAt(top, task);
    const requestContext = context.newRequestContext();
    const { redactor } = requestContext.secretScope;
    for (const { label, value } of inherited) redactor.add(label, value);
    const built = await build(context, { task, savedTask: task, inherited, redactor }, requestContext);
    // The child's attempt doesn't know these secrets, so it could not mask them.
    if ('failure' in built) throw Object.assign(built.failure, { message: redactor.mask(built.failure.message) });
    inherited = credentialsOfChain(built);
  }
  return inherited;
}

/** `isNeeded`: the child's record holds one, so it can't do without them. */
async function inheritedBy(top: TaskContext, task: Task, isNeeded: boolean): Promise<readonly Credential[]> {
  const { ancestors = [] } = task;
  const known = credentialsAbove.get(ancestors);
  if (known) return known;
  const { secretNames } = contextAt(top, task).job;
  if (!isNeeded && top.job.secretNames.every((name) => secretNames.includes(name))) return [];
  try {
    const remade = await remakeCredentials(top, task);
    credentialsAbove.set(ancestors, remade);
    return remade;
  } catch (error) {
    if (isNeeded || isFromOutside(error)) throw error;
    return [];
  }
}

/** Holds a credential that came in a record, a cursor, a cookie or a result's link to the rules for the secret that it is. Throws if the request breaks them. */
async function guarded(
  { request, resultLink, jar }: PreparedRequest,
  inRecords: Credential[],
  requestContext: RequestContext,
): Promise<HttpRequest> {
  const { secretScope } = requestContext;
  const { url, jobOrigin, headers, body, credentials, cookieLines, connection, forwardsAuthTo } = request;
  const { header, query, login } = credentials;
  const bodyText = body?.text ?? (body?.bytes ? Buffer.from(body.bytes).toString() : '');
  const cookies = [cookieLines, await jar.addTo(request)];
  const sent = JSON.stringify([url.href, resultLink?.url.href, headers, header, query, login, cookies, bodyText]);
  // A form that streams a file can't be searched, and its other fields may hold anything.
  const isUnsearchable = body !== undefined && !body.bytes && /^multipart/i.test(body.contentType);
  const held = inRecords.filter((each) => isUnsearchable || redactorOf([each]).finds(sent));
  if (held.length === 0) return request;

  const names = new Set(held.flatMap(({ secretNames }) => secretNames));
  // Opening only its `hosts` loads a secret, and masks nothing more.
  for (const name of names) await secretScope.open([name, 'hosts']);
  secretScope.assertMayGo(names, new URL(jobOrigin));
  assertProxyMaySee(names, connection, requestContext);
  for (const { value } of headers.filter(isNamed('host')))
    secretScope.assertMayGo(names, parseUrl(`${url.protocol}//${value}`) ?? new URL('http://invalid'));
  const redactor = redactorOf(held);
  return {
    ...request,
    headers: headers.map((each) => (redactor.finds(each.value) ? { ...each, isCredential: true } : each)),
    body: body && (isUnsearchable || redactor.finds(bodyText)) ? { ...body, holdsSecret: true } : body,
    forwardsAuthTo: (to) => forwardsAuthTo(to) && !secretScope.firstBarred(names, to),
  };
}

/** The labels of its ancestors' credentials in what a child has kept from its own responses. */
const echoedTo = ({ resultLink, cursor, cookies, scriptState }: Task): string[] =>
  [resultLink?.url, cursor, ...(cookies?.cookies ?? [])]
    .flatMap(labelsIn)
    .concat(Object.values(scriptState?.shown ?? {}))
    .filter(isInherited);

/**
 * A server may echo an ancestor's credential to a child whose own request doesn't have it, so the child looks for those too.
 * They are added last, so that a value that it does have goes by its own label.
 */
function readyForEchoes(built: PreparedRequest | Skipped | Unsent): PreparedRequest | Skipped | Unsent {
  if (built.kind !== 'prepared') return built;
  for (const { label, value } of built.inherited)
    if (!(lacksBase64(label) && isBase64Form(label))) built.redactor.add(label, value);
  return built;
}

/** Builds a child's request from its real record and ancestors. */
export async function buildChild(
  top: TaskContext,
  given: Subject,
  requestContext: RequestContext,
): Promise<PreparedRequest | Skipped | Unsent> {
  const { task, redactor } = given;
  const { record, concealed, concealedAncestors = [], members } = task;
  const inMembers = members?.map((each) => each.concealed) ?? [];
  const labels = new Set([...[concealed, ...concealedAncestors, ...inMembers].flatMap(labelsIn), ...echoedTo(task)]);
  let known = unprepared(given);
  try {
    const inherited = await inheritedBy(top, task, labels.size > 0);
    if (labels.size === 0)
      return readyForEchoes(await build(contextAt(top, task), { ...given, inherited }, requestContext));

    const inRecords = inherited.filter(({ label }) => labels.has(label) || labels.has(withoutBase64Form(label)));
    for (const { label, value } of inRecords) redactor.add(label, value);
    const real = { ...task, record: revealed(record, concealed, inherited), ancestors: ancestorsOf(task, inherited) };
    real.members = members?.map((each) => ({ ...each, record: revealed(each.record, each.concealed, inherited) }));
    const built = await build(contextAt(top, task), { ...given, task: real, inherited }, requestContext);
    if (built.kind !== 'prepared') return built;
    known = { ...built, kind: 'unprepared', request: undefined };
    return readyForEchoes({ ...built, request: await guarded(built, inRecords, requestContext) });
  } catch (error) {
    return unsent(known, error);
  }
}
