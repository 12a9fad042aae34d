import { RecordError } from '../../core/errors.ts';
import { isObject, type Json } from '../../core/json.ts';
import { type JsonTemplate, settle } from '../../expression/setting.ts';
import { type Body, type BodyContext, inMemory } from './body.ts';
import { encoderFor } from './charset.ts';
import { parameterOf } from './content-type.ts';

/** A copy of `whole` with `value` at `dottedPath`. Objects that are missing on the way are made. */
function withValueAt(whole: Json, dottedPath: string, value: Json): Json {
  function set(part: Json, [name, ...rest]: string[]): Json {
    if (name === undefined) return value;
    if (Array.isArray(part) && /^\d+$/.test(name) && Number(name) < part.length) {
      return part.with(Number(name), set(part[Number(name)] ?? null, rest));
    }
    if (part !== null && !isObject(part)) {
      throw new RecordError('paging', `"${dottedPath}" can't be set in body.json: "${name}" is not in an object.`);
    }
    const old = part && Object.hasOwn(part, name) ? part[name] : null;
    return { ...part, [name]: set(old ?? null, rest) };
  }
  return set(whole, dottedPath.split('.'));
}

export async function jsonBody(template: JsonTemplate, context: BodyContext): Promise<Body> {
  const { filling, holdsSecret, contentType = 'application/json' } = context;
  const encode = await encoderFor(parameterOf(contentType, 'charset'), holdsSecret);
  function bodyOf(json: Json): Body {
    const text = JSON.stringify(json);
    const withValue = (path: string, value: Json): Body => bodyOf(withValueAt(json, path, value));
    const { bytes, size, open } = inMemory(encode(text));
    return { bytes, size, open, text, contentType, holdsSecret, withValue };
  }
  return bodyOf(await settle(template, filling));
}
