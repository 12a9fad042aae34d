import { RecordError } from '../job/errors.ts';
import { after, type Eventual } from '../job/eventual.ts';
import type { Expression, Scope } from '../job/expression.ts';
import { isObject, type Json } from '../job/json.ts';

/** Why a plain path gave nothing. Undefined if it met `null` or only empty lists, which is an empty page. */
function absenceOf(path: string[], scope: Scope): string | undefined {
  let values: unknown[] = [scope];
  for (const [depth, name] of path.entries()) {
    const found = values.flatMap((value) =>
      isObject(value) && Object.hasOwn(value, name) ? [value[name]].flat() : [],
    );
    const isThere = values.some((value) => isObject(value) && Object.hasOwn(value, name));
    if (!isThere) {
      const [holder] = values;
      if (holder === undefined || (holder === null && depth === 1)) return undefined;
      const above = path.slice(0, depth).join('.');
      if (isObject(holder)) return `${above} has: ${Object.keys(holder).slice(0, 50).join(', ') || 'no keys'}`;
      return `${above} is ${holder === null ? 'null' : typeof holder === 'string' ? 'text, not parsed JSON' : 'not an object'}`;
    }
    values = found;
  }
  return undefined;
}

export const pickItems = (expression: Expression, scope: Scope): Eventual<Json[]> =>
  after(expression.evaluate(scope), (value) => itemsIn(value as Json | undefined, expression, scope));

function itemsIn(value: Json | undefined, expression: Expression, scope: Scope): Json[] {
  if (Array.isArray(value)) return value;
  if (value !== undefined) return value === null ? [] : [value];
  // This is how an error inside a 200 looks.
  const absence = expression.plainPath && absenceOf(expression.plainPath, scope);
  if (!absence) return [];
  const { source } = expression;
  throw new RecordError(
    'parse',
    `The response has no ${source}: ${absence}. If that is normal, write "${source} ?? []".`,
  );
}
