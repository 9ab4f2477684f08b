const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const number = (value: number) => whole.format(value);
export const compact = (value: number) => short.format(value);
export const counted = (count: number, noun: string) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** From the largest down, each with the number of milliseconds from which it is used. */
const UNITS: [string, number][] = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
];

export function duration(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? ["ms", 1];
  const value = Math.max(0, ms / size);
  return `${value < 10 ? Number(value.toFixed(1)) : number(value)} ${unit}`;
}

export function elapsed(span: { startedAt: string; endedAt?: string | null }): number {
  return (span.endedAt ? Date.parse(span.endedAt) : Date.now()) - Date.parse(span.startedAt);
}

/** `a, b ×3` */
export function tally(names: string[]): string {
  return [...countEach(names)].map(([name, count]) => (count > 1 ? `${name} ×${count}` : name)).join(", ");
}

export function countEach(names: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return counts;
}

/** The API's messages begin in lower case. */
export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
