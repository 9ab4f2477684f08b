const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
const UNITS: [Intl.RelativeTimeFormatUnit, number][] = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/** A time near now is told as a distance. Its tooltip is exact, in the reader's time zone. */
export function When({ time }: { time: string }) {
  const date = new Date(time);
  const seconds = (date.getTime() - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  const near = unit && size ? relative.format(Math.trunc(seconds / size), unit) : "just now";
  return (
    <time dateTime={time} title={date.toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" })}>
      {Math.abs(seconds) > 7 * 86_400 ? date.toLocaleDateString(undefined, { dateStyle: "medium" }) : near}
    </time>
  );
}
