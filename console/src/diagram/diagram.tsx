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
  /** Without an id for a click beside the elements. */
  onSelect: (id?: string) => void;
}

export function Diagram({ model, decorations, onSelect }: Props) {
  const canvas = useRef<HTMLDivElement>(null);
  const select = useRef(onSelect);
  select.current = onSelect;
  const [viewer, setViewer] = useState<Viewer>();
  const [error, setError] = useState<Error>();

  useEffect(() => {
    const container = canvas.current as HTMLElement;
    const opening = import("./viewer").then(async ({ Viewer }) => {
      const opened = new Viewer(container, model, (id) => select.current(id));
      await opened.open();
      container.style.setProperty("--wanted", `${Math.ceil(opened.heightAt(container.clientWidth))}px`);
      const observer = new ResizeObserver(() => opened.fit());
      observer.observe(container);
      setViewer(opened);
      return () => {
        observer.disconnect();
        opened.destroy();
      };
    });
    opening.catch(setError);
    return () =>
      void opening.then(
        (close) => close(),
        () => {},
      );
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
      </div>
    </div>
  );
}
