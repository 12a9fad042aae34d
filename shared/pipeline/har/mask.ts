// What a trace may show of a request and its response. A replay masks its requests in the same way, to look them up.
import { isUtf8 } from 'node:buffer';
import { strayCredentialsIn } from '../../auth/tokens/reply.ts';
import { isObject, type Json, mapValues, parseJson, textOf } from '../../core/json.ts';
import { shownBody } from '../../request/body/shown.ts';
import { lacksBase64 } from '../../request/credentials.ts';
import { basicToken } from '../../request/login.ts';
import type { HttpRequest } from '../../request/request.ts';
import { targetOf } from '../../request/url.ts';
import { MASK, Redactor } from '../../secrets/redactor.ts';
import { base64FormsOf, CREDENTIAL_NAME, looksLikeKey, piecesOf } from '../../secrets/secret-pieces.ts';
import type { HopContext } from '../../transport/send-hop.ts';
import type { ResponseHeaders } from '../../transport/undici/wire.ts';
import { shownHeaders } from '../dry-run.ts';
import type { HarEntry, HarHeaders } from './format.ts';

/** Stands for a private key, which a replay has to make up. */
export const MASKED_KEY = `${MASK} private key`;

const AUTH_HEADER = /^(proxy-)?authorization$/i;
const KEY_HEADER = /(api.?key|(auth|access|private|security|session|csrf|xsrf).?token|secret)$/i;
const KEY_PARAMETER = /([?&](?:api_?key|access_token|client_secret|password|x-amz-security-token)=)[^&#\s"'<>\\]+/gi;
const LOGIN_FIELD = new RegExp(`((?:${CREDENTIAL_NAME}|assertion)(?:=|"\\s*:\\s*"))[^&"]+`, 'gi');
const ISSUED_TOKEN = /"(?:(?:access|refresh|id)_?token|client_?secret)"\s*:\s*"([^"\\]{6,8000})"/gi;
/** Made from a credential as the request was sent, so no redactor has them. */
const PROOF = /(\bSignature=|\bresponse=\\{0,3}"|\bNTLM (?=TlRM))[A-Za-z\d+/]{32,}={0,2}/g;
/** All that is shown of the reply to a token request or a login. */
const PLAIN_FIELD = /^(token_?type|expires_?in|ok|success|error|error_description)$/i;
const PLAIN_HEADER = /^(content-type|date|location|retry-after|server|set-cookie|www-authenticate)$/i;
/** A server may echo an earlier request's token or cookie. This many are remembered. */
const MOST_REMEMBERED = 50;

/** A URL stays one, of the same shape, so that a replay can build on it. */
function standInFor(value: string): string {
  const url = /^https?:\/\//i.test(value) && URL.parse(value);
  if (!url) return MASK;
  const path = url.pathname === '/' ? '' : '/masked';
  return `https://masked.invalid${path}${url.search ? '?masked' : value.endsWith('/') ? '/' : ''}`;
}

/** A secret's fields, without their values. */
export function shapeOf(secret: Json): Json {
  if (Array.isArray(secret)) return secret.map(shapeOf);
  if (isObject(secret)) return mapValues(secret, shapeOf);
  if (secret === null || typeof secret === 'boolean') return secret;
  return textOf(secret).includes('PRIVATE KEY-----') ? MASKED_KEY : standInFor(textOf(secret).trim());
}

function jsonOrText(text: string): Json {
  try {
    return /^\s*[{[]/.test(text) ? parseJson(text) : text;
  } catch {
    return text;
  }
}

const listOf = (headers: ResponseHeaders): HarHeaders =>
  Object.entries(headers).flatMap(([name, values = []]) => [values].flat().map((value) => ({ name, value })));

const cookieValue = (pair: string): string => pair.replace(/^[^=]*=|;.*/g, '').replace(/^"|"$/g, '');
const withoutScheme = (value: string): string => value.replace(/^[\w-]+ +/, '');
const withoutQueryValues = (url: string): string => url.replace(/([?&#][^=&#]*=)[^&#]*/g, `$1${MASK}`);

/** For one hop. */
export class Masker {
  readonly #redactor = new Redactor();
  readonly #hop: HttpRequest;
  readonly #context: HopContext;
  readonly #remembered: Set<string>;

  /** `remembered` is shared by the hops of a run. */
  constructor(hop: HttpRequest, context: HopContext, remembered: Set<string>) {
    this.#hop = hop;
    this.#context = context;
    this.#remembered = remembered;
    for (const [label, value] of context.redactor.entries()) {
      this.#redactor.add(value, value);
      if (lacksBase64(label)) for (const [, form] of base64FormsOf(value)) this.#redactor.add(form, form);
    }
    for (const value of remembered) this.#add(value);
    // These may be typed into the job, or come from a record, and then they are no secrets to the redactor.
    const { header, query, login } = hop.credentials;
    if (header) this.#remember(withoutScheme(header.value));
    if (query) this.#add(query.value);
    if (login) for (const value of [login.password, basicToken(login)]) this.#add(value);
  }

  #add(value: string): void {
    if (!this.#redactor.add(value, value)) return;
    for (const [, piece] of piecesOf(value)) this.#redactor.add(piece, piece);
  }

  #remember(value: string): void {
    if (!looksLikeKey(value)) return;
    this.#add(value);
    this.#remembered.delete(value);
    this.#remembered.add(value);
    if (this.#remembered.size > MOST_REMEMBERED) this.#remembered.delete(this.#remembered.values().next().value ?? '');
  }

  text(text: string): string {
    return this.#redactor
      .replace(text, (_, value) => standInFor(value))
      .replace(KEY_PARAMETER, `$1${MASK}`)
      .replace(PROOF, `$1${MASK}`);
  }

  #learnFrom(headers: HarHeaders): void {
    for (const { name, value } of headers) {
      if (name === 'cookie') for (const pair of value.split(';')) this.#remember(cookieValue(pair));
      else if (name === 'set-cookie') this.#remember(cookieValue(value));
      else if (AUTH_HEADER.test(name) || KEY_HEADER.test(name)) this.#remember(withoutScheme(value));
    }
  }

  #header(name: string, value: string): string {
    if (name === 'cookie') return value.replace(/=[^;]*/g, `=${MASK}`);
    if (name === 'set-cookie') return this.text(value.replace(/=[^;]*/, `=${MASK}`));
    if (AUTH_HEADER.test(name)) return this.text(value.match(/^[\w-]+ /)?.[0] ?? '') + MASK;
    return KEY_HEADER.test(name) ? MASK : this.text(value);
  }

  async request(): Promise<HarEntry['request']> {
    const { method, url, spellings, body } = this.#hop;
    const { jar, isLogin } = this.#context;
    const headers = listOf(await shownHeaders(this.#hop, jar, new Redactor()));
    this.#learnFrom(headers);
    const target = this.text(url.origin + targetOf(url, spellings));
    const content = body?.text ?? shownBody(body, new Redactor()).body ?? `(a file of ${body?.size} bytes)`;
    const text = this.text(isLogin ? content.replace(LOGIN_FIELD, `$1${MASK}`) : content);
    return {
      method,
      url: isLogin ? withoutQueryValues(target) : target,
      headers: headers.map(({ name, value }) => ({ name, value: this.#header(name, value) })),
      postData: body && { mimeType: this.text(body.contentType), text },
    };
  }

  /** Call it before `body`, which may echo a cookie that these set. */
  responseHeaders(given: ResponseHeaders): HarHeaders {
    const headers = listOf(given);
    this.#learnFrom(headers);
    return headers.map(({ name, value }) => {
      if (!this.#context.isLogin) return { name, value: this.#header(name, value) };
      const shown = name === 'location' ? withoutQueryValues(value) : value;
      return { name, value: PLAIN_HEADER.test(name) ? this.#header(name, shown) : MASK };
    });
  }

  #loginJson(value: Json, name = ''): Json {
    if (Array.isArray(value)) return value.map((each) => this.#loginJson(each, name));
    if (isObject(value)) return mapValues(value, (each, key) => this.#loginJson(each, key));
    if (!PLAIN_FIELD.test(name)) return shapeOf(value);
    return typeof value === 'string' ? this.text(value) : value;
  }

  /** Which part of it is the token is not known yet, so only its shape is kept. */
  #loginReply(text: string): string {
    for (const value of strayCredentialsIn(text)) this.#remember(value);
    const json = jsonOrText(text);
    if (typeof json !== 'string') return textOf(this.#loginJson(json));
    if (!/^\w+=[^\s=][^\s]*$/.test(text.trim()) || !/(^|&)(access_token|error)=/.test(text)) return text && MASK;
    const fields = [...new URLSearchParams(text.trim())];
    return fields.map(([name, value]) => `${name}=${textOf(this.#loginJson(value, name))}`).join('&');
  }

  #bodyText(text: string): string {
    if (this.#context.isLogin) return this.#loginReply(text);
    for (const [, token = ''] of text.matchAll(ISSUED_TOKEN)) this.#remember(token);
    const masked = this.text(text);
    if (masked === text || typeof jsonOrText(masked) !== 'string') return masked;
    // A secret that came back as a number needs quotes.
    const json = jsonOrText(text);
    return typeof json === 'string' ? masked : this.text(textOf(this.#redactor.maskJson(json)));
  }

  /** Whether these bytes hold a secret, also as UTF-16. */
  finds(bytes: Buffer): boolean {
    return this.#redactor.finds(bytes.toString('latin1').replaceAll('\0', ''));
  }

  /** Undefined if it holds a secret that can't be masked. */
  body(bytes: Buffer): { text: string; encoding?: 'base64' } | undefined {
    if (this.#context.isLogin || (isUtf8(bytes) && !bytes.includes(0))) return { text: this.#bodyText(`${bytes}`) };
    const masked = Buffer.from(this.text(bytes.toString('latin1')), 'latin1');
    return masked.includes(0) && this.finds(masked)
      ? undefined
      : { text: masked.toString('base64'), encoding: 'base64' };
  }
}
