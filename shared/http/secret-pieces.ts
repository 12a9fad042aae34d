import { parseUrl } from './url.ts';

/** A shorter piece of a URL is a word such as `services`, not a key. */
const SHORTEST_PIECE = 6;
export const looksLikeKey = (text: string): boolean => text.length >= SHORTEST_PIECE && !/^[a-z_-]{0,15}$/.test(text);

/** How the name of a field that holds a credential ends. */
export const CREDENTIAL_NAME = String.raw`token|key|secret|session(?:_?id)?|\bsid|jwt|refresh|ticket|csrf|password`;

/** The forms and parts of a secret that a server may echo by themselves, each with a name for it. */
export function piecesOf(secret: string): [name: string, text: string][] {
  const pieces: [string, string][] = [];
  if (secret.length >= SHORTEST_PIECE)
    pieces.push(['in base64', Buffer.from(secret).toString('base64').replace(/=+$/, '')]);
  const url = /^https?:/i.test(secret) ? parseUrl(secret) : undefined;
  const parts = url
    ? [...url.pathname.split('/'), ...url.searchParams.values()].filter(looksLikeKey).concat(url.password)
    : // `Bearer abc`, `user:abc`, `sid=abc; other=def`, and the lines of a PEM key.
      secret
        .split(/[\s:;]+|(?<=^\w+)=(?!=|$)/)
        .filter((part) => part !== secret && looksLikeKey(part) && !part.includes('-----'));
  return [...pieces, ...parts.map((part, index): [string, string] => [`part ${index + 1}`, part])];
}
