// Steps that seldom have to wait. An async function costs more than most of a request's steps do, so these go on
// at once unless they are given a promise. A step that fails may throw, or give a rejected promise.

export type Eventually<Value> = Value | Promise<Value>;

export const andThen = <Value, Next>(
  value: Eventually<Value>,
  next: (value: Value) => Eventually<Next>,
): Eventually<Next> => (value instanceof Promise ? value.then(next) : next(value));

/** `step`'s value, or `recover`'s if it fails in either way. */
export function orElse<Value>(
  step: () => Eventually<Value>,
  recover: (error: unknown) => Eventually<Value>,
): Eventually<Value> {
  try {
    const value = step();
    return value instanceof Promise ? value.catch(recover) : value;
  } catch (error) {
    return recover(error);
  }
}

type Step<Item, Result> = (item: Item, at: number) => Eventually<Result>;

/** Each step begins once the one before it has ended. */
export function mapInTurn<Item, Result>(items: readonly Item[], step: Step<Item, Result>): Eventually<Result[]> {
  const results: Result[] = [];
  const pending = goOn(items, step, results);
  return pending ? finish(items, step, results, pending) : results;
}

/** Adds to `results` until a step has to wait, and gives that step's promise. */
function goOn<Item, Result>(
  items: readonly Item[],
  step: Step<Item, Result>,
  results: Result[],
): Promise<Result> | undefined {
  for (let at = results.length; at < items.length; at++) {
    const result = step(items[at] as Item, at);
    if (result instanceof Promise) return result;
    results.push(result);
  }
  return undefined;
}

async function finish<Item, Result>(
  items: readonly Item[],
  step: Step<Item, Result>,
  results: Result[],
  first: Promise<Result>,
): Promise<Result[]> {
  for (let pending: Promise<Result> | undefined = first; pending; pending = goOn(items, step, results))
    results.push(await pending);
  return results;
}
