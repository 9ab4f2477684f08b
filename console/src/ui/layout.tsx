import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";

interface HeadingProps {
  title: string;
  /** Beside the title. */
  tags?: ComponentChildren;
  /** What can be done. */
  children?: ComponentChildren;
}

/** Also names the browser's tab. */
export function PageHeading({ title, tags, children }: HeadingProps) {
  useEffect(() => {
    document.title = `${title} · Weir`;
  }, [title]);
  return (
    <div class="page-heading">
      <h1 title={title}>{title}</h1>
      {tags}
      <div class="row actions">{children}</div>
    </div>
  );
}

export function Card({
  title,
  tools,
  children,
}: {
  title: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="card" aria-label={title}>
      <div class="card-heading">
        <h2>{title}</h2>
        {tools}
      </div>
      {children}
    </section>
  );
}

const TONES: Record<string, string> = {
  active: "info",
  completed: "good",
  light: "good",
  suspended: "warn",
  moderate: "warn",
  draining: "warn",
  incident: "bad",
  heavy: "bad",
  lost: "bad",
};

/** A state, in its colour. */
export function Tag({ state, tone = TONES[state] }: { state: string; tone?: string }) {
  return <span class={`tag ${tone ?? ""}`}>{state}</span>;
}

/** Links of which one is the present choice. */
export function Tabs({
  label,
  tabs,
}: {
  label: string;
  tabs: { title: string; href: string; isCurrent: boolean }[];
}) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a key={tab.title} href={tab.href} aria-current={tab.isCurrent}>
          {tab.title}
        </a>
      ))}
    </nav>
  );
}
