// When a run was held back and why, in a size that doesn't depend on the run's length.

/** Times count from the run's start. */
export interface PacePeriod {
  text: string;
  fromMs: number;
  toMs: number;
}

const MOST_PERIODS = 12;

const lengthOf = ({ fromMs, toMs }: PacePeriod): number => toMs - fromMs;

/** "About 15 at once" and "about 16 at once" are one reason. */
export const reasonOf = (text: string): string => text.replace(/(?<= )[\d,.:]+(?= )/g, '#');

/** The longer one's text stands for both. */
const joined = (a: PacePeriod, b: PacePeriod): PacePeriod => ({
  text: (lengthOf(b) > lengthOf(a) ? b : a).text,
  fromMs: a.fromMs,
  toMs: Math.max(a.toMs, b.toMs),
});

/** Joins the two neighbours with one reason that span the least. If there are none, drops the shortest period. */
function shorten(periods: PacePeriod[]): void {
  const [closest] = periods
    .flatMap((period, at) => {
      const next = periods[at + 1];
      return next && reasonOf(next.text) === reasonOf(period.text) ? { at, both: joined(period, next) } : [];
    })
    .sort((a, b) => lengthOf(a.both) - lengthOf(b.both));
  if (closest) return void periods.splice(closest.at, 2, closest.both);
  // The last may still be growing.
  const lengths = periods.slice(0, -1).map(lengthOf);
  periods.splice(lengths.indexOf(Math.min(...lengths)), 1);
}

/** In order of their starts. Those that have one text and touch become one. */
export function mergePeriods(all: PacePeriod[]): PacePeriod[] {
  const periods: PacePeriod[] = [];
  for (const period of [...all].sort((a, b) => a.fromMs - b.fromMs)) {
    const same = periods.find(({ text, toMs }) => text === period.text && toMs >= period.fromMs);
    if (same) same.toMs = Math.max(same.toMs, period.toMs);
    else periods.push({ ...period });
  }
  while (periods.length > MOST_PERIODS) shorten(periods);
  return periods;
}
