export interface Badge {
  text: string;
  title: string;
  tone: "info" | "bad" | "warn" | "plain";
  /** Under the element instead of on its corner. */
  isBelow?: boolean;
}

/** How one element or flow is shown. Each mark is a class in diagram.css. */
export interface Decoration {
  marks: ("taken" | "current" | "failed" | "chosen" | "target" | "cancels" | "opens" | "hot" | "clickable")[];
  badges: Badge[];
  /** From 0 to 1, for the mark `hot`. */
  heat?: number;
}

export class Decorations extends Map<string, Decoration> {
  of(id: string): Decoration {
    const decoration = this.get(id) ?? { marks: [], badges: [] };
    this.set(id, decoration);
    return decoration;
  }

  mark(ids: Iterable<string>, mark: Decoration["marks"][number]) {
    for (const id of ids) this.of(id).marks.push(mark);
  }
}
