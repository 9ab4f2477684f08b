// The one place that knows bpmn-js. It is loaded when a diagram is first shown.
import outline from "bpmn-js/lib/features/outline";
import NavigatedViewer from "bpmn-js/lib/NavigatedViewer";
import type Canvas from "diagram-js/lib/core/Canvas";
import type ElementRegistry from "diagram-js/lib/core/ElementRegistry";
import type Outline from "diagram-js/lib/features/outline/Outline";
import type Overlays from "diagram-js/lib/features/overlays/Overlays";
import type { Element as Drawn } from "diagram-js/lib/model/Types";
import type { Badge, Decorations } from "./decoration";
import { drawingOf } from "./drawing";
import { drawnId } from "./ids";
import type { Model } from "./model";

const MARGIN = 28;
/** Keeps the drawing clear of the buttons and the watermark. */
const FOOT = 22;
const [SMALLEST, LARGEST] = [0.05, 3];
/** Below this scale, labels can't be read. */
const LEGIBLE = 0.5;

export class Viewer {
  private readonly bpmn: NavigatedViewer<{
    canvas: Canvas;
    elementRegistry: ElementRegistry;
    outline: Outline;
    overlays: Overlays;
  }>;
  private undo: (() => void)[] = [];

  constructor(
    container: HTMLElement,
    private readonly model: Model,
    onSelect: (id?: string) => void,
  ) {
    this.bpmn = new NavigatedViewer({
      container,
      additionalModules: [outline],
      bpmnRenderer: {
        defaultFillColor: "var(--surface)",
        defaultStrokeColor: "var(--ink)",
        defaultLabelColor: "var(--text)",
      },
      // The wheel alone scrolls the page.
      zoomScroll: { enabled: false },
    });
    this.bpmn.on("element.click", ({ element }: { element: Drawn }) => {
      const { id } = element.labelTarget ?? element;
      onSelect([...model.nodes.keys()].find((it) => drawnId(it) === id));
    });
  }

  async open(signal: AbortSignal) {
    await this.bpmn.importXML(await drawingOf(this.model, signal));
    for (const { parent } of this.model.nodes.values()) {
      const holder = parent && this.standIns(parent)[0];
      if (holder && !holder.collapsed) this.bpmn.get("canvas").addMarker(holder.id, "holder");
    }
  }

  /** The height at which the whole drawing fits this width, at no more than its natural size. */
  heightAt(width: number): number {
    const { inner } = this.bpmn.get("canvas").viewbox();
    return inner.height * Math.min(1, (width - 2 * MARGIN) / inner.width) + 2 * MARGIN + FOOT;
  }

  /** Shows the whole drawing or, if that would be illegible, the part around the element `focus`. */
  fit(focus?: string) {
    const canvas = this.bpmn.get("canvas");
    canvas.resized();
    const { inner, outer } = canvas.viewbox();
    const whole = Math.min(
      1.15,
      (outer.width - 2 * MARGIN) / inner.width,
      (outer.height - 2 * MARGIN - FOOT) / inner.height,
    );
    if (!(whole > 0)) return;
    const part = focus && whole < LEGIBLE ? this.standIns(focus).at(-1) : undefined;
    const [centre, scale] = part ? [part, 1.5 * LEGIBLE] : [inner, whole];
    const [width, height] = [outer.width / scale, outer.height / scale];
    canvas.viewbox({
      x: centre.x - (width - centre.width) / 2,
      y: centre.y - (height - centre.height - FOOT / scale) / 2,
      width,
      height,
    });
  }

  zoom(factor: number, around?: { x: number; y: number }) {
    const canvas = this.bpmn.get("canvas");
    canvas.zoom(Math.min(LARGEST, Math.max(SMALLEST, canvas.zoom() * factor)), around);
  }

  decorate(decorations: Decorations) {
    const [canvas, overlays] = [this.bpmn.get("canvas"), this.bpmn.get("overlays")];
    for (const undo of this.undo.splice(0)) undo();
    overlays.remove({ type: "badges" });
    const badges = new Map<Drawn, Badge[]>();
    for (const [id, decoration] of decorations) {
      for (const element of this.standIns(id)) {
        const isItself = element.id === drawnId(id);
        const marks = decoration.marks.filter((mark) => isItself || mark === "current" || mark === "failed");
        if (marks.includes("target") || marks.includes("chosen"))
          this.bpmn.get("outline").createOutline(element);
        for (const mark of marks) {
          canvas.addMarker(element.id, mark);
          this.undo.push(() => canvas.removeMarker(element.id, mark));
        }
        if (isItself)
          canvas.getGraphics(element.id).style.setProperty("--heat", String(decoration.heat ?? 0));
        const own = decoration.badges.filter((badge) => isItself || !badge.isBelow);
        badges.set(element, [...(badges.get(element) ?? []), ...own]);
      }
    }
    for (const [element, all] of badges) {
      for (const isBelow of [false, true]) {
        const row = all.filter((badge) => !!badge.isBelow === isBelow);
        const position = isBelow
          ? { left: element.width / 2, top: element.height }
          : { left: element.width, top: 0 };
        if (row.length)
          overlays.add(element, "badges", { position, html: badgeRow(row), scale: { min: 0.85, max: 1.2 } });
      }
    }
  }

  /** The element, if it is drawn, and the collapsed subprocesses that hide it. */
  private standIns(id: string): Drawn[] {
    const found: Drawn[] = [];
    for (let at: string | undefined = id; at; at = this.model.nodes.get(at)?.parent) {
      const element = this.bpmn.get("elementRegistry").get(drawnId(at)) as Drawn | undefined;
      if (element && (at === id || element.collapsed)) found.push(element);
    }
    return found;
  }

  destroy() {
    this.bpmn.destroy();
  }
}

function badgeRow(badges: Badge[]): HTMLElement {
  const row = document.createElement("div");
  row.className = badges[0]?.isBelow ? "badges below" : "badges";
  for (const { text, title, tone } of badges) {
    row.append(
      Object.assign(document.createElement("span"), { textContent: text, title, className: `count ${tone}` }),
    );
  }
  return row;
}
