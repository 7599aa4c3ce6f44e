import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { SessionSpec } from "#json/session";
import { Check, Choice, Text } from "../components/fields";
import { Card, Problem } from "../components/states";
import { type Draft, write } from "../data/api";
import { blankInput, blankResponse, blankRule, type Row, type SpecDraft, specOf } from "../data/draft";
import { useAction } from "../data/hooks";
import { link } from "../data/routes";

/** Gives a control one field of `T` to show and change. */
type Bind<T> = <K extends keyof T>(field: K) => { value: T[K]; onChange: (value: T[K]) => void };

const binder =
  <T,>(item: T, replace: (item: T) => void): Bind<T> =>
  (field) => ({ value: item[field], onChange: (value) => replace({ ...item, [field]: value }) });

let nextKey = 0;
const newRow = <T,>(blank: T): Row<T> => ({ ...blank, key: nextKey++ });

interface RowsProps<T> {
  noun: string;
  blank: T;
  value: Row<T>[];
  onChange: (rows: Row<T>[]) => void;
  children: (bind: Bind<Row<T>>) => ComponentChildren;
}

function Rows<T>({ noun, blank, value: rows, onChange, children }: RowsProps<T>) {
  return (
    <>
      {rows.map((row, i) => (
        <div key={row.key} class="row ruled" role="group" aria-label={`${noun} ${i + 1}`}>
          {children(binder(row, (changed) => onChange(rows.map((other) => (other === row ? changed : other)))))}
          <button type="button" class="quiet push" onClick={() => onChange(rows.filter((other) => other !== row))}>
            Remove
          </button>
        </div>
      ))}
      <button type="button" onClick={() => onChange([...rows, newRow(blank)])}>
        Add {noun}
      </button>
    </>
  );
}

const KINDS = Object.entries({
  continuous: "Number",
  integer: "Whole number",
  discrete: "List of numbers",
  categorical: "List of labels",
});
const GOALS = Object.entries({
  map: "Map it",
  maximize: "Maximise",
  minimize: "Minimise",
  threshold: "Find a threshold",
});
const STRATEGIES = Object.entries({ default: "Default", bheem: "BHEEM" });

function InputFields({ bind }: { bind: Bind<Row<typeof blankInput>> }) {
  const kind = bind("kind").value;
  const labelled = kind === "categorical";
  return (
    <>
      <Text label="Name" required {...bind("name")} />
      <Text label="Unit" size="narrow" {...bind("unit")} />
      <Choice label="Kind" options={KINDS} {...bind("kind")} />
      {labelled || kind === "discrete" ? (
        <Text
          label={labelled ? "Labels" : "Values"}
          size="wide"
          required
          placeholder={labelled ? "THF, DMF, water" : "0.2, 0.4, 1"}
          {...bind("list")}
        />
      ) : (
        <>
          <Text label="From" size="narrow" required {...bind("min")} />
          <Text label="To" size="narrow" required {...bind("max")} />
          <Text label="Step" size="narrow" placeholder={kind === "integer" ? "1" : "any"} {...bind("step")} />
        </>
      )}
      {!labelled && <Check label="Log scale" {...bind("log")} />}
    </>
  );
}

function ResponseFields({ bind }: { bind: Bind<Row<typeof blankResponse>> }) {
  return (
    <>
      <Text label="Name" required {...bind("name")} />
      <Text label="Unit" size="narrow" {...bind("unit")} />
      <Choice label="Goal" options={GOALS} {...bind("goal")} />
      {bind("goal").value === "threshold" && <Text label="Threshold" size="narrow" required {...bind("threshold")} />}
      {bind("goal").value === "map" && (
        <Text label="Target error" size="narrow" placeholder="none" {...bind("targetError")} />
      )}
      <Text label="Lower limit" size="narrow" placeholder="none" {...bind("min")} />
      <Text label="Upper limit" size="narrow" placeholder="none" {...bind("max")} />
    </>
  );
}

function RuleFields({ bind, inputs }: { bind: Bind<Row<typeof blankRule>>; inputs: SpecDraft["inputs"] }) {
  const { value: weights, onChange } = bind("weights");
  return (
    <>
      {inputs
        .filter(({ kind }) => kind !== "categorical")
        .map(({ key, name }) => (
          <Text
            key={key}
            label={`× ${name || "input"}`}
            size="narrow"
            placeholder="0"
            value={weights[key] ?? ""}
            onChange={(text) => onChange({ ...weights, [key]: text })}
          />
        ))}
      <Text label="Sum at least" size="narrow" placeholder="any" {...bind("min")} />
      <Text label="Sum at most" size="narrow" placeholder="any" {...bind("max")} />
    </>
  );
}

function SpecFields({ bind }: { bind: Bind<SpecDraft> }) {
  return (
    <>
      <Card title="Inputs" note="What you set. Give a step if the instrument has one.">
        <Rows noun="input" blank={blankInput} {...bind("inputs")}>
          {(row) => <InputFields bind={row} />}
        </Rows>
      </Card>
      <Card title="Responses" note="What you measure">
        <Rows noun="response" blank={blankResponse} {...bind("responses")}>
          {(row) => <ResponseFields bind={row} />}
        </Rows>
      </Card>
      <Card
        title="Constraints"
        note="Optional. For a mixture, weigh each ingredient by 1 and give its total as both sums."
      >
        <Rows noun="constraint" blank={blankRule} {...bind("rules")}>
          {(row) => <RuleFields bind={row} inputs={bind("inputs").value} />}
        </Rows>
      </Card>
      <Card title="Method">
        <div class="row">
          <Choice label="Strategy" options={STRATEGIES} {...bind("strategy")} />
          <Text label="Budget" size="narrow" placeholder="none" {...bind("budget")} />
          <Text label="Seed" size="narrow" placeholder="random" {...bind("seed")} />
        </div>
      </Card>
    </>
  );
}

export function CreateView() {
  const [id, setId] = useState("");
  const [draft, setDraft] = useState<SpecDraft>(() => ({
    inputs: [newRow(blankInput)],
    responses: [newRow(blankResponse)],
    rules: [],
    strategy: "default",
    budget: "",
    seed: "",
  }));
  const [asJson, setAsJson] = useState(false);
  const [json, setJson] = useState("");
  const [created, setCreated] = useState<{ id: string; warnings: string[] }>();
  const { handle, busy, error } = useAction();
  const create = handle(async () => {
    const spec = asJson ? (JSON.parse(json) as Draft<SessionSpec>) : specOf(draft);
    const { session_id, warnings } = await write("CreateSession", { session_id: id.trim(), spec });
    if (warnings.length) setCreated({ id: session_id, warnings });
    else location.hash = link(session_id, "run");
  });
  if (created) {
    return (
      <Card title={`Created ${created.id}, with warnings`}>
        {created.warnings.map((warning) => (
          <p key={warning} class="notice warning">
            {warning}
          </p>
        ))}
        <a class="button primary" href={link(created.id, "run")}>
          Continue
        </a>
      </Card>
    );
  }
  return (
    <form class="stack" onSubmit={create}>
      <h1>New session</h1>
      <div class="row">
        <Text label="Session name" placeholder="anneal-7" required value={id} onChange={setId} />
        <Check label="Write the spec as JSON" value={asJson} onChange={setAsJson} />
      </div>
      {asJson ? (
        <Card
          title="Spec"
          note="For what the form lacks: pools, distributions, vector outputs, observations and custom strategies"
        >
          <textarea
            aria-label="Spec as JSON"
            rows={16}
            required
            spellcheck={false}
            value={json}
            onInput={(e) => setJson(e.currentTarget.value)}
            placeholder='{"parameters": [{"name": "x", "continuous": {"min": 0, "max": 1}}], "responses": [{"name": "y"}]}'
          />
        </Card>
      ) : (
        <SpecFields bind={binder(draft, setDraft)} />
      )}
      <Problem error={error} />
      <button class="primary" disabled={busy}>
        Create session
      </button>
    </form>
  );
}
