import { useState } from "preact/hooks";
import { Empty, Loading, Problem } from "../components/states";
import { Code, hasCode } from "../data/api";
import { type Campaign, trialCount, useCampaign } from "../data/campaign";
import { aimOf, isOptimized } from "../data/outputs";
import { link, TABS } from "../data/routes";
import { count } from "../data/text";
import { DiagnosticsView } from "./diagnostics";
import { type Cut, ModelView } from "./model";
import { RunView } from "./run";
import { TrialsView } from "./trials";

function Heading({ campaign: { session, trials, loading }, live }: { campaign: Campaign; live: boolean }) {
  const { spec, counts } = session;
  const tallies = [
    [counts?.completed === "1" ? "result" : "results", counts?.completed],
    ["pending", counts?.pending],
    ["infeasible", Number(counts?.infeasible) || undefined],
    ["budget", spec?.budget],
  ] as const;
  const progress = `Loading trials: ${count(trials.length)} of ${count(trialCount(session))}`;
  return (
    <header class="row heading">
      <div>
        <h1>{session.session_id}</h1>
        <p class="note">{aimOf(spec?.responses ?? [])}</p>
      </div>
      <ul class="tallies">
        {tallies.map(
          ([label, value]) =>
            value !== undefined && (
              <li key={label}>
                <strong>{count(value)}</strong> {label}
              </li>
            ),
        )}
      </ul>
      <span class={`badge ${live ? "completed" : "infeasible"}`}>
        {live ? (loading ? progress : "Live") : "Offline"}
      </span>
    </header>
  );
}

/** Follows one session. The chosen response and slice outlast a change of tab. */
export function SessionView({ id, tab = "model" }: { id: string; tab?: string }) {
  const { campaign, error } = useCampaign(id);
  const [chosen, chooseOutput] = useState(-1);
  const [cut, setCut] = useState<Cut>({});
  if (hasCode(error, Code.NOT_FOUND)) {
    return (
      <Empty title={`There is no session “${id}”`}>
        <a href="#/">See all sessions</a>
      </Empty>
    );
  }
  if (!campaign) return error === undefined ? <Loading what="the session" /> : <Problem error={error} />;

  const { outputs } = campaign;
  // A vector output opens at its middle: its first value is often the same in every run.
  const usual =
    outputs.find((o) => isOptimized(o.response)) ?? outputs[(outputs[0].response.axis?.values.length ?? 0) >> 1];
  const output = outputs.find((o) => o.index === chosen) ?? usual;
  const props = { campaign, output, chooseOutput };
  return (
    <>
      <Heading campaign={campaign} live={error === undefined} />
      <nav class="tabs" aria-label="Views">
        {Object.entries(TABS).map(([name, title]) => (
          <a key={name} href={link(id, name as keyof typeof TABS)} aria-current={name === tab ? "page" : undefined}>
            {title}
          </a>
        ))}
      </nav>
      <Problem error={error} />
      {tab === "model" && <ModelView {...props} cut={cut} setCut={setCut} />}
      {tab === "diagnostics" && <DiagnosticsView {...props} />}
      {tab === "trials" && <TrialsView campaign={campaign} />}
      {tab === "run" && <RunView campaign={campaign} />}
    </>
  );
}
