// Cards, and what stands in for content that is absent, late or failed.
import type { ComponentChildren } from "preact";
import { Code, hasCode } from "../data/api";
import type { Query } from "../data/hooks";
import { messageOf } from "../data/text";

export function Card(props: { title: string; note?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.note && <p class="note">{props.note}</p>}
      </header>
      {props.children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Loading({ what }: { what: string }) {
  return (
    <div class="empty" role="status">
      <span class="spinner" />
      <p>Loading {what}…</p>
    </div>
  );
}

export function Problem({ error }: { error: unknown }) {
  return error === undefined ? null : (
    <p class="notice error" role="alert">
      {messageOf(error)}
    </p>
  );
}

/** A query's answer, or why there is none. */
export function Answer<T>(props: { query: Query<T>; what: string; children: (data: T) => ComponentChildren }) {
  const { data, error, stale } = props.query;
  if (data !== undefined) {
    return (
      <div class="stack" aria-busy={stale}>
        {props.children(data)}
      </div>
    );
  }
  if (error === undefined) return <Loading what={props.what} />;
  if (!hasCode(error, Code.FAILED_PRECONDITION)) return <Problem error={error} />;
  return (
    <Empty title="Not yet">
      <p>{messageOf(error)}</p>
    </Empty>
  );
}

export function Facts({ items }: { items: [label: string, value: string, hint?: string][] }) {
  return (
    <dl class="facts">
      {items.map(([label, value, hint]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
          {hint && <dd class="note">{hint}</dd>}
        </div>
      ))}
    </dl>
  );
}
