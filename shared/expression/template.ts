import { RecordError, UsageError } from '../core/errors.ts';
import { andThen, type Eventually, mapInTurn } from '../core/eventually.ts';
import { isObject, type Json, textOf } from '../core/json.ts';
import type { Place } from './checks.ts';
import { Expression, ExpressionSyntaxError, type Scope } from './expression.ts';

/** What templates are filled from. */
export interface Filling {
  scope: Scope;
  /** Evaluates an expression that reads a secret. Nothing else is ever shown one. */
  withSecrets?(expression: Expression, scope: Scope): Promise<unknown>;
}

export const isTemplate = (value: unknown): value is string => typeof value === 'string' && value.includes('{{');

/** The expression that starts at `from`. It may hold `}}` itself, so it ends at the first one that makes it whole. */
function readExpression(text: string, from: number, place: Place): { expression: Expression; end: number } {
  let firstError: unknown;
  for (let at = text.indexOf('}}', from), tries = 0; at >= 0 && tries < 50; at = text.indexOf('}}', at + 1), tries++) {
    try {
      return { expression: new Expression(text.slice(from, at), place), end: at + 2 };
    } catch (error) {
      if (!(error instanceof ExpressionSyntaxError)) throw error;
      firstError ??= error;
    }
  }
  throw firstError ?? new UsageError(`"{{" is never closed. To send it as text, write {{ '{{' }}`);
}

function emptyMessage({ source, pathsRead, readsSecret }: Expression, { record, vars, bodyText }: Scope): string {
  const namesIn = (value: unknown): string =>
    (isObject(value) && Object.keys(value).slice(0, 50).join(', ')) || 'nothing';
  const reads = (name: string): boolean => pathsRead.some(([first]) => first === name);
  if (reads('bodyText') && bodyText === undefined)
    return `{{ ${source} }} is empty. Only request.headers has bodyText, and only with a json, form, text or xml body.`;
  if (readsSecret && !reads('record')) return `{{ ${source} }} is empty. Is the secret JSON, with that field?`;
  const otherNames = reads('vars') ? ` The vars are: ${namesIn(vars)}.` : '';
  return `{{ ${source} }} is empty. This record has: ${namesIn(record)}.${otherNames}`;
}

function unlessEmpty(value: unknown, expression: Expression, scope: Scope): Json {
  if (value === undefined) throw new RecordError('input', emptyMessage(expression, scope));
  return value as Json;
}

/** One expression's value in a template, where yielding nothing fails the record. */
export function fillOne(expression: Expression, { scope, withSecrets }: Filling): Eventually<Json> {
  const value = expression.readsSecret ? withSecrets?.(expression, scope) : expression.evaluate(scope);
  return andThen(value, (settled) => unlessEmpty(settled, expression, scope));
}

/** Text with `{{ expressions }}` in it. */
export class Template {
  readonly parts: (string | Expression)[] = [];

  constructor(source: string, place: Place) {
    let at = 0;
    for (let open = source.indexOf('{{'); open >= 0; open = source.indexOf('{{', at)) {
      const { expression, end } = readExpression(source, open + 2, place);
      if (open > at) this.parts.push(source.slice(at, open));
      this.parts.push(expression);
      at = end;
    }
    if (at < source.length) this.parts.push(source.slice(at));
  }

  /** A template that is one expression and nothing else keeps its type. */
  value(filling: Filling): Eventually<Json> {
    const [first] = this.parts;
    return this.parts.length === 1 && first instanceof Expression ? fillOne(first, filling) : this.text(filling);
  }

  /** The text of each part, not yet escaped. */
  texts(filling: Filling): Eventually<string[]> {
    return mapInTurn(this.parts, (part) => (typeof part === 'string' ? part : andThen(fillOne(part, filling), textOf)));
  }

  text(filling: Filling, escapeValue?: (text: string) => string): Eventually<string> {
    const escaped = (text: string, at: number): string => {
      const part = this.parts[at];
      return escapeValue && part instanceof Expression && !part.isRaw ? escapeValue(text) : text;
    };
    return andThen(this.texts(filling), (texts) => texts.map(escaped).join(''));
  }
}
