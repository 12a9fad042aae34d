// The origins that follow from a job's own text, with nothing from a record, a response or a message.
import { RecordError } from '../core/errors.ts';
import { isObject, textOf } from '../core/json.ts';
import { Expression } from '../expression/expression.ts';
import { settle } from '../expression/setting.ts';
import { type Filling, fillOne, type Template } from '../expression/template.ts';
import type { Job } from '../job/index.ts';
import { modelsOf } from '../job/paging-models.ts';
import { authRequestsOf } from '../job/schema/auth.ts';
import { proxyUrlOf } from './proxy.ts';
import { encode, parseUrl } from './url.ts';

/** What `work` gives, or nothing if it needs a record. */
export async function ifKnown<T>(work: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RecordError) return undefined;
    throw error;
  }
}

async function knownOriginOf({ parts }: Template, filling: Filling): Promise<URL | undefined> {
  let known = '';
  for (const [index, part] of parts.entries()) {
    const value = part instanceof Expression ? await ifKnown(async () => fillOne(part, filling)) : part;
    const isEscaped = part instanceof Expression && index > 0 && !part.isRaw;
    // An unknown value in the host leaves it open. A raw one right after the host is taken to be the path.
    if (value === undefined)
      return /:\/\/[^/?#]+[/?#]/.test(known) || (!isEscaped && /\w$/.test(known)) ? parseUrl(known) : undefined;
    known += isEscaped ? encode(textOf(value)) : textOf(value);
  }
  return parseUrl(known);
}

/** A record may choose among bases that the job itself lists, in the expression or in the vars that it reads. */
function choicesIn({ parts: [base] }: Template, { scope }: Filling): (URL | undefined)[] {
  if (!(base instanceof Expression)) return [];
  const texts = [...base.literals];
  for (const path of base.pathsRead.filter(([first]) => first === 'vars')) {
    const value = path.reduce<unknown>((above, key) => Object(above)[key], scope);
    texts.push(...[isObject(value) ? Object.values(value) : value].flat().map(textOf));
  }
  // A literal that is joined to something else may be only the start of a host.
  return /&|\$(?!lookup)/.test(base.source.replace(/'[^']*'|"[^"]*"/g, '')) ? [] : texts.map((text) => parseUrl(text));
}

export interface StaticOrigins {
  origins: string[];
  proxies: string[];
}

/** `filling` has the job's vars and one datasource, and no record. */
export async function staticOrigins(
  { request, auth, connection, paging }: Job,
  filling: Filling,
): Promise<StaticOrigins> {
  const url = await knownOriginOf(request.url, filling);
  const laterUrls = await Promise.all(
    modelsOf(paging).map((model) => model.request?.url && knownOriginOf(model.request.url, filling)),
  );
  const loginUrls = await Promise.all(authRequestsOf(auth).map((each) => knownOriginOf(each.url, filling)));
  const [, host] = Object.entries(request.headers).find(([name]) => name.toLowerCase() === 'host') ?? [];
  const hostText = textOf([await ifKnown(() => settle(host, filling))].flat()[0]);
  const virtualHost = url && parseUrl(`${url.protocol}//${hostText}`);
  const proxy = await ifKnown(() => settle(connection.proxy?.url, filling));
  const proxyUrl = proxy ? proxyUrlOf(proxy) : undefined;
  const forwardedTo = await Promise.all(
    [connection.forwardAuthTo].flat().map((each) => ifKnown(() => settle(each, filling))),
  );
  const datasourceUrl = parseUrl(textOf(Object(filling.scope.datasource).url));
  const urls = [
    url,
    ...choicesIn(request.url, filling),
    ...laterUrls,
    ...loginUrls,
    datasourceUrl,
    virtualHost,
    proxyUrl,
  ];
  return {
    origins: [...urls.map((each) => each?.origin), ...forwardedTo.flat()].filter((each) => each !== undefined),
    proxies: proxyUrl ? [proxyUrl.origin] : [],
  };
}
