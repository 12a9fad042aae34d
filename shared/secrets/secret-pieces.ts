/** A shorter piece of a URL is a word such as `services`, not a key. */
const SHORTEST_PIECE = 6;
export const looksLikeKey = (text: string): boolean => text.length >= SHORTEST_PIECE && !/^[a-z_-]{0,15}$/.test(text);

/** How the name of a field that holds a credential ends. */
export const CREDENTIAL_NAME = String.raw`token|key|secret|session(?:_?id)?|\bsid|jwt|refresh|ticket|csrf|password`;

/** A shorter run of base64 could turn up by chance. */
const SHORTEST_RUN = 12;

/** By itself, and as the characters that it alone decides at each of the three places it can have inside longer text, in both alphabets. */
function formsOf(secret: string, name: string): [name: string, text: string][] {
  const forms: [string, string][] = [[name, Buffer.from(secret).toString('base64').replace(/=+$/, '')]];
  for (const shift of [0, 1, 2]) {
    const bytes = Buffer.from(' '.repeat(shift) + secret);
    const [start, end] = [Math.ceil((shift * 4) / 3), Math.floor((bytes.length * 4) / 3)];
    if (end - start < SHORTEST_RUN) continue;
    const [run, urlSafe] = [bytes.toString('base64').slice(start, end), bytes.toString('base64url').slice(start, end)];
    forms.push([`${name} ${shift}`, run]);
    if (urlSafe !== run) forms.push([`${name} ${shift + 3}`, urlSafe]);
  }
  return forms;
}

/** Also as a link would spell it, since a cursor is often a link in base64. */
export function base64FormsOf(secret: string): [name: string, text: string][] {
  if (secret.length < SHORTEST_PIECE) return [];
  // By way of bytes, since half a surrogate pair would throw.
  const inUrl = encodeURIComponent(Buffer.from(secret).toString());
  return [...formsOf(secret, 'in base64'), ...(inUrl === secret ? [] : formsOf(inUrl, 'in base64 of a URL'))];
}

/** For a label that ends with the name of one of those forms. */
export const isBase64Form = (label: string): boolean => label.includes(' in base64');

export const withoutBase64Form = (label: string): string => label.replace(/ in base64.*/, '');

/** The forms and parts of a secret that a server may echo by themselves, each with a name for it. */
export function piecesOf(secret: string): [name: string, text: string][] {
  const url = /^https?:/i.test(secret) ? URL.parse(secret) : undefined;
  const parts = url
    ? [...url.pathname.split('/'), ...url.searchParams.values()].filter(looksLikeKey).concat(url.password)
    : // `Bearer abc`, `user:abc`, `sid=abc; other=def`, and the lines of a PEM key.
      secret
        .split(/[\s:;]+|(?<=^\w+)=(?!=|$)/)
        .filter((part) => part !== secret && looksLikeKey(part) && !part.includes('-----'));
  return [...base64FormsOf(secret), ...parts.map((part, index): [string, string] => [`part ${index + 1}`, part])];
}
