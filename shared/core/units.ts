// Durations in milliseconds, and sizes in bytes.
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const MIB = 2 ** 20;

/** With its date, if it is so far off that the time alone would mislead. */
export function shownTime(epochMs: number, now: number): string {
  const text = new Date(epochMs).toISOString().slice(0, 19).replace('T', ' ');
  return `${epochMs - now > DAY / 2 ? text : text.slice(11)} UTC`;
}
