// `output.flatten`, and then `output.types`, which can so name a flattened column.
import { RecordError } from '../../core/errors.ts';
import { isObject, type Json, type JsonObject, parseOwnJson } from '../../core/json.ts';
import type { Job } from '../../job/index.ts';
import { converted } from './convert.ts';

type Shape = Pick<Job['output'], 'types' | 'flatten'>;

/** The message is masked later, so a value is shown whole or not at all. */
const LONGEST_SHOWN = 200;

/** Under it even __proto__ is an ordinary column. V8 would keep an object with no prototype at all in a slow form. */
const NO_KEYS = Object.create(null);

function flattened(row: JsonObject, separator: string, types: Shape['types'] = {}): JsonObject {
  const flat: JsonObject = Object.create(NO_KEYS);
  const add = (object: JsonObject, prefix: string): void => {
    for (const key in object) {
      const [name, value] = [prefix + key, object[key] as Json];
      if (isObject(value) && !Object.hasOwn(types, name) && Object.keys(value).length > 0) add(value, name + separator);
      else if (name in flat)
        throw new RecordError(
          'parse',
          `Two values would be the column "${name}". Give output.flatten another separator.`,
        );
      else flat[name] = value;
    }
  };
  add(row, '');
  return flat;
}

function convertColumns(row: JsonObject, types: NonNullable<Shape['types']>): void {
  for (const [name, type] of Object.entries(types)) {
    if (!Object.hasOwn(row, name)) continue;
    const value = converted(row[name] as Json, type);
    if (value === undefined) {
      const json = JSON.stringify(row[name]);
      const shown = json.length > LONGEST_SHOWN ? `a value of ${json.length} characters` : json;
      throw new RecordError(
        'parse',
        `The column "${name}" has ${shown}, which ${type} can't hold exactly. Change its type in output.types, or its value in output.row.`,
      );
    }
    row[name] = value;
  }
}

/** Takes and gives a row as JSON text. One that is no object has no columns to change. */
export function shaped(json: string, { types, flatten }: Shape): string {
  const given = types || flatten ? parseOwnJson<Json>(json) : null;
  if (!isObject(given)) return json;
  const row = flatten ? flattened(given, flatten === true ? '.' : flatten, types) : given;
  if (types) convertColumns(row, types);
  return JSON.stringify(row);
}
