import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Series {
  name: string;
  colour: string;
  /** One for each of the chart's times, where it has one. */
  values: (number | undefined)[];
}

interface Props {
  label: string;
  times: number[];
  series: Series[];
  height: number;
  /** The axis reaches at least this high. */
  top: number;
  format: (value: number) => string;
  thresholds?: { name: string; value: number }[];
}

const [LEFT, RIGHT, TOP, BOTTOM] = [42, 10, 8, 22];
const SHORTEST_MS = 60_000;
/** Samples further apart than this are not joined. */
const GAP_MS = 10_000;
const clock = (time: number) => new Date(time).toLocaleTimeString("en-GB");

export function Chart({ label, times, series, height, top, format, thresholds = [] }: Props) {
  const [box, width] = useWidth();
  const [pointer, setPointer] = useState<number>();
  const end = times.at(-1) ?? Date.now();
  const start = Math.min(times[0] ?? end, end - SHORTEST_MS);
  const highest = series.reduce((most, it) => Math.max(most, ...it.values.map((value) => value ?? 0)), top);
  const step = niceStep(highest / 4);
  const ticks = Array.from({ length: Math.ceil(highest / step) + 1 }, (_, at) => at * step);
  const x = (time: number) => LEFT + ((time - start) / (end - start)) * (width - LEFT - RIGHT);
  const y = (value: number) => height - BOTTOM - (value / (ticks.at(-1) ?? 1)) * (height - TOP - BOTTOM);
  const line = ({ values }: Series) =>
    times.reduce((path, time, at) => {
      const value = values[at];
      if (value === undefined) return path;
      const isJoined = values[at - 1] !== undefined && time - (times[at - 1] ?? 0) < GAP_MS;
      return `${path}${isJoined ? "L" : "M"}${x(time).toFixed(1)} ${y(value).toFixed(1)}`;
    }, "");
  const pointed = pointer === undefined ? -1 : times.findIndex((time) => x(time) >= pointer);
  const pointedTime = times[pointed];
  const readings = series.flatMap((it) =>
    it.values[pointed] === undefined ? [] : [{ ...it, value: it.values[pointed] }],
  );

  return (
    <div class="chart" ref={box}>
      <svg
        role="img"
        aria-label={label}
        width={width}
        height={height}
        onPointerMove={(event) => setPointer(event.clientX - event.currentTarget.getBoundingClientRect().x)}
        onPointerLeave={() => setPointer(undefined)}
      >
        {ticks.map((tick) => (
          <g key={tick}>
            <path class="grid" d={`M${LEFT} ${y(tick)}H${width - RIGHT}`} />
            <text x={LEFT - 8} y={y(tick) + 4} text-anchor="end">
              {format(tick)}
            </text>
          </g>
        ))}
        {(["start", "middle", "end"] as const).map((anchor, at) => {
          const time = start + ((end - start) * at) / 2;
          return (
            <text key={anchor} x={x(time)} y={height - 4} text-anchor={anchor}>
              {clock(time)}
            </text>
          );
        })}
        {thresholds.map(({ name, value }) => (
          <g key={name}>
            <path class="threshold" d={`M${LEFT} ${y(value)}H${width - RIGHT}`} />
            <text x={LEFT + 6} y={y(value) - 5}>
              {name} {value}
            </text>
          </g>
        ))}
        {series.map((it) => (
          <path key={it.name} class="line" style={{ stroke: it.colour }} d={line(it)} />
        ))}
        {pointedTime && <path class="threshold" d={`M${x(pointedTime)} ${TOP}V${height - BOTTOM}`} />}
      </svg>
      {pointedTime && (
        <div
          class="readout"
          style={
            x(pointedTime) > width / 2
              ? { right: width - x(pointedTime) + 10 }
              : { left: x(pointedTime) + 10 }
          }
        >
          <b>{clock(pointedTime)}</b>
          {readings
            .sort((one, other) => other.value - one.value)
            .slice(0, 8)
            .map((it) => (
              <span key={it.name}>
                <Swatch colour={it.colour} /> {it.name} <b>{format(it.value)}</b>
              </span>
            ))}
        </div>
      )}
    </div>
  );
}

export function Swatch({ colour }: { colour: string }) {
  return <i class="swatch" style={{ background: colour }} />;
}

function niceStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 2.5, 5].find((factor) => factor * power >= least) ?? 10);
}

function useWidth() {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(LEFT + RIGHT);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setWidth(entry.contentRect.width));
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  return [box, width] as const;
}
