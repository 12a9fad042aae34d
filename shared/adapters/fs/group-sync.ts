type Sync = (path: string) => Promise<void>;

/** A sync covers only what was done before it began. So all that ask for one while another is under way share the next. */
export function inGroups(sync: Sync): Sync {
  /** By path: its latest sync, until that has ended. */
  const latest = new Map<string, { done: Promise<void>; hasBegun: boolean }>();
  return async (path) => {
    const before = latest.get(path);
    if (before && !before.hasBegun) return before.done;
    const begin = (): Promise<void> => {
      group.hasBegun = true;
      return sync(path);
    };
    const group = { done: Promise.resolve(before?.done).then(begin, begin), hasBegun: false };
    latest.set(path, group);
    await group.done.finally(() => latest.get(path) === group && latest.delete(path));
  };
}
