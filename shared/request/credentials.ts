// Which of an attempt's secrets are masked even in rows. The rest, such as a user name or a host, are ordinary data there.
import { Redactor } from '../secrets/redactor.ts';
import { base64FormsOf, CREDENTIAL_NAME } from '../secrets/secret-pieces.ts';
import type { HttpRequest } from './request.ts';
import { parseUrl } from './url.ts';

export interface Credential {
  /** It means the same value in another process. */
  label: string;
  value: string;
  /** It may go only where these secrets may. */
  secretNames: string[];
}

/** The label of a credential that was handed down from a request above starts with that request's depth. */
export const isInherited = (label: string): boolean => /^\d+\//.test(label);

/** A secret comes with its forms in base64. What a token request or a login gave doesn't, so a cursor can take a new one of any length. */
export const lacksBase64 = (label: string): boolean => /^(\d+\/)*(the token|session\.|the login's cookie)/.test(label);

/** Anything shorter may be ordinary data. */
const SHORTEST = 12;

/** What `piecesOf` and `Redactor.add` put after the label of the whole. */
const PIECE = /( in base64( of a URL)?( \d)?| part \d+)?\+*$/;
const NAMES_CREDENTIAL = new RegExp(String.raw`(${CREDENTIAL_NAME}|session\.id|pass|pwd|\bsig|signature)$`, 'i');
/** As the name of a secret or of a field. */
const NAMES_IDENTITY = /([Uu]ser|USER|[Uu]ser_?[Nn]ame|[Dd]omain|[Hh]ost|[._-]id|[a-z]I[Dd]|_ID)$/;
/** Only as the name of a field: a secret called `account` may well be that account's key. */
const FIELD_OF_IDENTITY =
  /^(secret\.[^.]+|session)\..*(name|user|userid|login|email|host|server|instance|account|tenant|org|organi[sz]ation|company|workspace|project|region|database|bucket|scope)$/i;
const ADDRESS =
  /^(https?:\/\/\S+|[^\s@:]+@[a-z\d.-]+\.[a-z]+|([a-z\d-]+\.)+[a-z]{2,12}(:\d+)?(\/\S*)?|[\d.]+\.\d+(:\d+)?)$/;

function isKeyIn(url: URL, text: string): boolean {
  return (
    url.password === text ||
    [...url.searchParams].some(([name, value]) => value === text && NAMES_CREDENTIAL.test(name))
  );
}

function isCredential(label: string, value: string, redactor: Redactor, request: HttpRequest): boolean {
  const { login } = request.credentials;
  if (value === login?.password) return true;
  // With no secret for a password, the user name is itself the key.
  if (value === login?.username) return !redactor.finds(login.password);
  if (request.jobOrigin.includes(value.toLowerCase())) return false;

  const wholeLabel = label.replace(PIECE, '');
  if (wholeLabel !== label) {
    const whole = redactor.secretAt(wholeLabel) ?? '';
    const url = /^https?:/i.test(whole) && parseUrl(whole);
    if (url) return isKeyIn(url, value);
    return !ADDRESS.test(value) && isCredential(wholeLabel, whole, redactor, request);
  }
  if (NAMES_CREDENTIAL.test(label)) return !/^https?:\/\//.test(value);
  // A signature is good for one request only, and could not be made again for a child.
  const isSignature = label.includes('$hmac(');
  return !(isSignature || ADDRESS.test(value) || NAMES_IDENTITY.test(label) || FIELD_OF_IDENTITY.test(label));
}

function findCredentials(redactor: Redactor, request: HttpRequest, prefix: string): Credential[] {
  const used = [...request.secretsUsed];
  const found: Credential[] = [];
  for (const [label, value] of redactor.entries()) {
    if (value.length < SHORTEST || !isCredential(label, value, redactor, request)) continue;
    const own = used.find((name) => `${label.replace(PIECE, '')}.`.startsWith(`secret.${name}.`));
    const secretNames = own ? [own] : used;
    found.push({ label: prefix + label, value, secretNames });
    if (lacksBase64(label) && !isInherited(label))
      for (const [form, text] of base64FormsOf(value))
        found.push({ label: `${prefix}${label} ${form}`, value: text, secretNames });
  }
  return found;
}

// Most requests of a run have the same credentials.
const latestFound = new WeakMap<object, { key: string; found: readonly Credential[] }>();

/** The credentials among what `redactor` masks for `request`. Each label starts with `prefix`. */
export function credentialsIn(redactor: Redactor, request: HttpRequest, prefix: string): readonly Credential[] {
  const { credentials, jobOrigin, secretsUsed } = request;
  const key = JSON.stringify([prefix, jobOrigin, credentials.login, ...secretsUsed]);
  const latest = latestFound.get(redactor.identity);
  if (latest?.key === key) return latest.found;
  const found = findCredentials(redactor, request, prefix);
  latestFound.set(redactor.identity, { key, found });
  return found;
}

const redactors = new WeakMap<readonly Credential[], Redactor>();

/** Finds just these. Of two labels for one value, it goes by the first. It is shared, so nothing may be added to it. */
export function redactorOf(credentials: readonly Credential[]): Redactor {
  const known = redactors.get(credentials);
  if (known) return known;
  const redactor = new Redactor();
  for (const { label, value } of credentials) redactor.add(label, value);
  redactors.set(credentials, redactor);
  return redactor;
}
