// The secrets of one attempt: what they are, what was made from them, and where they may go.

import { LRUCache } from 'lru-cache';
import { RecordError } from '../core/errors.ts';
import { andThen, type Eventually } from '../core/eventually.ts';
import { matchesHost } from '../core/hosts.ts';
import { isObject, type Json, mapStrings, objectOrText, textOf } from '../core/json.ts';
import type { Secrets, StoredSecret } from '../core/ports.ts';
import type { Expression, Scope } from '../expression/expression.ts';
import { BINDINGS } from '../expression/functions/added.ts';
import { seal } from '../expression/functions/signing.ts';
import type { Filling } from '../expression/template.ts';
import { MASK, Redactor } from './redactor.ts';
import { CREDENTIAL_NAME, looksLikeKey, piecesOf } from './secret-pieces.ts';

interface OpenSecret extends StoredSecret {
  value: Json;
  /** The paths of the parts that are masked, as JSON. */
  masked: string[];
}

type Labelled = [label: string, text: string];

const IS_CREDENTIAL = new RegExp(`(${CREDENTIAL_NAME})$`, 'i');

export function leavesOf(value: unknown, label: string): Labelled[] {
  if (isObject(value) || Array.isArray(value)) {
    return Object.entries(value).flatMap(([key, each]) => leavesOf(each, `${label}.${key}`));
  }
  return value === null || value === undefined || typeof value === 'boolean' ? [] : [[label, textOf(value)]];
}

const fieldAt = (whole: Json | undefined, fields: readonly string[]): Json | undefined =>
  fields.reduce((value, field) => (isObject(value) ? value[field] : value), whole);

/** By a secret's text, then by a path in it as JSON. Every attempt of a run masks the same. */
const knownTexts = new LRUCache<string, Map<string, Labelled[]>>({ max: 500 });

/** All that is to be masked of the part of a secret at a path. `key` is that path as JSON. */
function textsToMask({ text, value }: OpenSecret, [name, ...fields]: readonly string[], key: string): Labelled[] {
  const parts = knownTexts.get(text) ?? new Map<string, Labelled[]>();
  const known = parts.get(key);
  if (known) return known;
  const texts = leavesOf(fieldAt(value, fields), ['secret', name, ...fields].join('.'))
    .filter(([leaf]) => !`${leaf}.`.startsWith(`secret.${name}.hosts.`))
    .flatMap(([leaf, whole]): Labelled[] => [
      [leaf, whole],
      ...piecesOf(whole).map(([piece, part]): Labelled => [`${leaf} ${piece}`, part]),
    ]);
  knownTexts.set(text, parts.set(key, texts));
  return texts;
}

/** What a token request or a login gave. All of it counts as secret. */
export interface Grant {
  /** What it was got with. It may go only where they may. */
  secretNames: Iterable<string>;
  /** The reply's body. */
  session?: Json;
  token?: string;
  cookies?: { id: string; pair: string }[];
  /** For a dry run. */
  isPlaceholder?: true;
}

const keysByGrant = new WeakMap<Grant, Labelled[]>();

/** Whatever in its reply could be a credential. */
function keysIn(grant: Grant): Labelled[] {
  const keys =
    keysByGrant.get(grant) ??
    leavesOf(grant.session, 'session').filter(([label, text]) => IS_CREDENTIAL.test(label) && looksLikeKey(text));
  keysByGrant.set(grant, keys);
  return keys;
}

export class SecretScope {
  readonly redactor = new Redactor();
  grant: Grant | undefined;
  readonly #secrets: Secrets;
  readonly #jobHosts: (name: string) => readonly string[];
  readonly #isOptional: (name: string) => boolean;
  readonly #open = new Map<string, OpenSecret>();

  /** `jobHosts` says where a secret may go when the runtime doesn't. */
  constructor(secrets: Secrets, jobHosts: (name: string) => readonly string[], isOptional = (_name: string) => false) {
    this.#secrets = secrets;
    this.#isOptional = isOptional;
    this.#jobHosts = jobHosts;
  }

  #missing(name: string): RecordError {
    return new RecordError('input', `Secret "${name}" is missing. ${this.#secrets.howToSupply(name)}`);
  }

  #load(name: string): Eventually<OpenSecret> {
    return this.#open.get(name) ?? this.#read(name, false);
  }

  async #read(name: string, latest: boolean): Promise<OpenSecret> {
    const stored = await this.#secrets.read(name, { latest });
    if (!stored) throw this.#missing(name);
    const secret = { text: stored.text, hosts: stored.hosts, value: objectOrText(stored.text), masked: [] };
    this.#open.set(name, secret);
    return secret;
  }

  /** Reads these again, past every cache. */
  async reopen(names: Iterable<string>): Promise<void> {
    for (const name of names) await this.#read(name, true);
  }

  /** Saves a rotated refresh token in whichever of these secrets holds the old one, whole or as a field. False if none can take it. */
  async replace(names: Iterable<string>, old: string, next: string): Promise<boolean> {
    for (const name of names) {
      const { value } = await this.#load(name);
      const changed = mapStrings(value, (each) => (each.trim() === old.trim() ? next : each));
      if (textOf(changed) === textOf(value) || !this.#secrets.write) continue;
      await this.#secrets.write(name, textOf(changed));
      return true;
    }
    return false;
  }

  /** Reads a secret, and from now on masks the part of it at `fields`. An optional one that is missing gives nothing. */
  open(path: readonly string[]): Eventually<Json | undefined> {
    const name = path[0] ?? '';
    const open = (): Eventually<Json> => andThen(this.#load(name), (secret) => this.#mask(secret, path));
    if (this.#open.has(name) || !this.#isOptional(name)) return open();
    return this.#secrets.read(name, { optional: true }).then((stored) => stored && open());
  }

  #mask(secret: OpenSecret, path: readonly string[]): Json {
    const key = JSON.stringify(path);
    if (!secret.masked.includes(key)) {
      secret.masked.push(key);
      for (const [label, text] of textsToMask(secret, path, key)) this.redactor.add(label, text);
    }
    return secret.value;
  }

  /** Fills templates from `scope`, and adds the name of each secret that they read to `used`. */
  filling(scope: Scope, used: Set<string>): Filling {
    return { scope, withSecrets: (expression, inScope) => this.#evaluate(expression, inScope, used) };
  }

  /** Keeps a grant, and from now on masks whatever in it could be a credential. */
  async hold(grant: Grant): Promise<void> {
    this.grant = grant;
    this.redactor.add('the token', grant.token ?? '');
    for (const [label, text] of keysIn(grant)) this.redactor.add(label, text);
    for (const { id, pair } of grant.cookies ?? []) {
      const value = pair.slice(pair.indexOf('=') + 1);
      if (looksLikeKey(value)) this.redactor.add(`the login's cookie ${id}`, value);
    }
    for (const name of grant.secretNames) await this.#load(name);
  }

  async #evaluate(expression: Expression, scope: Scope, used: Set<string>): Promise<unknown> {
    const { onlySigns, pathsRead, calls } = expression;
    let absent: string | undefined;
    const read = async (path: string[]): Promise<unknown> => {
      const value = await this.open(path);
      if (value === undefined) {
        absent ??= path[0];
        return undefined;
      }
      if (onlySigns) return seal(value);
      used.add(path[0] as string);
      return value;
    };
    const secret: Record<string, unknown> = {};
    const seen: Scope = Object.assign({}, scope, { secret });
    for (const [first, ...path] of pathsRead) {
      if (first === 'secret') secret[path[0] as string] = await read(path);
      if (first !== 'session') continue;
      if (this.grant?.isPlaceholder) return MASK;
      seen.session = this.grant?.session;
      for (const [label, text] of leavesOf(fieldAt(seen.session as Json, path), ['session', ...path].join('.')))
        this.redactor.add(label, text);
    }
    // JSONata would hide why a secret could not be read.
    let unread: unknown;
    const readNamed = (name: unknown): Promise<unknown> | undefined =>
      name === undefined
        ? undefined
        : read([textOf(name)]).catch((error) => {
            unread = error;
          });
    if (calls.has('secret')) seen[BINDINGS] = { secret: readNamed };
    const value = await Promise.resolve(expression.evaluate(seen)).finally(() => {
      if (unread) throw unread;
    });
    if (value === undefined && absent !== undefined) throw this.#missing(absent);
    if (!expression.plainPath) this.#maskReshaped(value, expression, scope);
    return value;
  }

  #maskReshaped(value: unknown, { source }: Expression, scope: Scope): void {
    const ordinary = new Set(leavesOf(scope, '').map(([, text]) => text));
    for (const [label, text] of leavesOf(value, `{{ ${source} }}`)) {
      // One that holds the secret as it is gets masked already, and the rest of it helps the reader.
      if (!ordinary.has(text) && !source.includes(text) && !this.redactor.finds(text)) this.redactor.add(label, text);
    }
  }

  /** The first of these secrets that may not go to `url`, if any. */
  firstBarred(names: Iterable<string>, url: URL): string | undefined {
    for (const name of names) {
      const { hosts = this.#jobHosts(name), value } = this.#open.get(name) as OpenSecret;
      const ownHosts = isObject(value) && value.hosts !== undefined ? [value.hosts].flat().map(textOf) : hosts;
      if (!matchesHost(hosts, url) || !matchesHost(ownHosts, url)) return name;
    }
    return undefined;
  }

  assertMayGo(names: Iterable<string>, url: URL): void {
    const name = this.firstBarred(names, url);
    if (name === undefined) return;
    const where = this.#open.get(name)?.hosts ? "the secret's hosts in the stack" : `secrets.${name}.hosts`;
    throw new RecordError(
      'blocked',
      `Secret "${name}" may not go to ${url.origin}. If it should, add that to ${where}, and to the secret's own "hosts" if it has them.`,
    );
  }

  /** After a 401: whether any secret has been rotated since it was cached. */
  async hasNewerSecrets(): Promise<boolean> {
    let changed = false;
    for (const [name, { text }] of this.#open) {
      const fresh = await this.#secrets.read(name, { fresh: true });
      changed ||= fresh !== undefined && fresh.text !== text;
    }
    return changed;
  }
}
