import { useEffect, useRef, useState } from "preact/hooks";
import { sentence } from "../ui/format";
import { Icon } from "../ui/icons";
import { Empty } from "../ui/states";
import type { Decorations } from "./decoration";
import type { Model } from "./model";
import type { Viewer } from "./viewer";

interface Props {
  model: Model;
  decorations: Decorations;
  /** The element to begin at, if the whole would be too small to read. */
  focus?: string;
  /** Without an id for a click beside the elements. */
  onSelect: (id?: string) => void;
}

export function Diagram({ model, decorations, focus, onSelect }: Props) {
  const canvas = useRef<HTMLDivElement>(null);
  const latest = useRef({ focus, onSelect });
  latest.current = { focus, onSelect };
  const [viewer, setViewer] = useState<Viewer>();
  const [error, setError] = useState<Error>();

  useEffect(() => {
    const container = canvas.current as HTMLElement;
    const leaving = new AbortController();
    const opening = import("./viewer").then(async ({ Viewer }) => {
      const opened = new Viewer(container, model, (id) => latest.current.onSelect(id));
      await opened.open(leaving.signal);
      container.style.setProperty("--wanted", `${Math.ceil(opened.heightAt(container.clientWidth))}px`);
      const observer = new ResizeObserver(() => opened.fit(latest.current.focus));
      observer.observe(container);
      setViewer(opened);
      return () => {
        observer.disconnect();
        opened.destroy();
      };
    });
    opening.catch(setError);
    return () => {
      leaving.abort();
      opening.then(
        (close) => close(),
        () => {},
      );
    };
  }, [model]);

  const shown = JSON.stringify([...decorations]);
  // Equal decorations are not drawn again.
  useEffect(() => viewer?.decorate(decorations), [viewer, shown]);

  function zoomByWheel(event: WheelEvent) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const box = (event.currentTarget as Element).getBoundingClientRect();
    viewer?.zoom(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 150), {
      x: event.clientX - box.x,
      y: event.clientY - box.y,
    });
  }

  const toggleFullScreen = () =>
    document.fullscreenElement
      ? document.exitFullscreen()
      : canvas.current?.closest("section")?.requestFullscreen();

  if (error) return <Empty title="The diagram can't be drawn">{sentence(error.message)}.</Empty>;
  return (
    <div class="diagram" aria-busy={!viewer}>
      <div class="canvas" ref={canvas} onWheel={zoomByWheel} />
      <div class="zoom">
        <button
          type="button"
          aria-label="Zoom in"
          title="Zoom in (Ctrl and wheel)"
          onClick={() => viewer?.zoom(1.3)}
        >
          <Icon name="plus" />
        </button>
        <button type="button" aria-label="Zoom out" title="Zoom out" onClick={() => viewer?.zoom(1 / 1.3)}>
          <Icon name="minus" />
        </button>
        <button type="button" aria-label="Fit" title="Fit" onClick={() => viewer?.fit()}>
          <Icon name="fit" />
        </button>
        <button type="button" aria-label="Full screen" title="Full screen" onClick={toggleFullScreen}>
          <Icon name="enlarge" />
        </button>
      </div>
    </div>
  );
}
