import { crc32 } from 'node:zlib';
import { truthOf } from '../job/condition.ts';
import { after, type Eventual, mapInTurn } from '../job/eventual.ts';
import { Expression, type Scope } from '../job/expression.ts';
import type { Job } from '../job/index.ts';
import type { Json } from '../job/json.ts';

type Shape = NonNullable<Job['output']['row']>;

const rowText = (value: unknown): string => JSON.stringify(value ?? null);

/** A response's items. Paging and rows may both need them as text, which is made once. */
export class Items {
  readonly values: Json[];
  #texts: string[] | undefined;

  constructor(values: Json[]) {
    this.values = values;
  }

  /** The same for the same items. A checksum is much quicker than a hash, and is relied on only between pages that begin alike. */
  get digest(): string {
    const all = this.texts.join('\t');
    return `${crc32(all)} ${all.length} ${this.texts[0]}`;
  }

  get texts(): string[] {
    this.#texts ??= this.values.map(rowText);
    return this.#texts;
  }
}

function shaped(shape: Shape, scope: Scope): Eventual<unknown> {
  if (shape instanceof Expression) return shape.evaluate(scope);
  const cells = mapInTurn(Object.entries(shape), ([name, expression]) =>
    after(expression.evaluate(scope), (value) => [name, value ?? null]),
  );
  return after(cells, Object.fromEntries);
}

/** A response's rows as JSON text: one for each item, or one for the result if the job picks no items. */
export function rowsOf({ row, where }: Job['output'], scope: Scope, items: Items | undefined): Eventual<string[]> {
  if (items && !row && !where) return items.texts;
  const itemScope = items ? { ...scope } : scope;
  const rows = mapInTurn(items?.values ?? [scope.result], (each) => {
    if (items) itemScope.item = each;
    return after(!where || truthOf('rule', where, itemScope), (isKept) =>
      isKept ? after(row ? shaped(row, itemScope) : each, rowText) : undefined,
    );
  });
  return where ? after(rows, (all) => all.filter((each) => each !== undefined)) : (rows as Eventual<string[]>);
}
