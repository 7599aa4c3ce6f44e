import { useMemo, useState } from "preact/hooks";
import { Choice, Text } from "../components/fields";
import { Empty, Loading, Problem } from "../components/states";
import { notesOf, TrialTable } from "../components/trial_table";
import { downloadCsv } from "../data/api";
import type { Campaign } from "../data/campaign";
import { useAction } from "../data/hooks";
import { link } from "../data/routes";
import { count } from "../data/text";

const PAGE_SIZE = 50;
const STATES = ["all", "pending", "completed", "infeasible", "failed", "abandoned", "expired", "excluded"];

export function TrialsView({ campaign }: { campaign: Campaign }) {
  const { session, trials, loading } = campaign;
  const [{ state, search, page }, setView] = useState({ state: "all", search: "", page: 0 });
  const { handle, busy, error } = useAction();
  const matches = useMemo(() => {
    const [wanted, text] = [state.toUpperCase(), search.trim().toLowerCase()];
    return trials
      .filter((trial) => state === "all" || (trial.excluded ? "EXCLUDED" : trial.state) === wanted)
      .filter((trial) => !text || `${trial.trial_id} ${notesOf(trial)}`.toLowerCase().includes(text))
      .reverse();
  }, [trials, state, search]);

  if (!trials.length) {
    return loading ? (
      <Loading what="trials" />
    ) : (
      <Empty title="No trials yet">
        <a class="button primary" href={link(session.session_id, "run")}>
          Run an experiment
        </a>
      </Empty>
    );
  }
  const last = Math.max(0, Math.ceil(matches.length / PAGE_SIZE) - 1);
  const at = Math.min(page, last);
  const rows = matches.slice(at * PAGE_SIZE, (at + 1) * PAGE_SIZE);
  const turn = (title: string, to: number) => (
    <button disabled={to < 0 || to > last} onClick={() => setView({ state, search, page: to })}>
      {title}
    </button>
  );
  return (
    <section class="card" aria-label="Trials">
      <div class="row">
        <Choice
          label="State"
          value={state}
          options={STATES.map((s) => [s, s])}
          onChange={(state) => setView({ state, search, page: 0 })}
        />
        <Text
          label="Search"
          placeholder="Trial or note"
          value={search}
          onChange={(search) => setView({ state, search, page: 0 })}
        />
        <button class="push" disabled={busy} onClick={handle(() => downloadCsv(session.session_id))}>
          Download CSV
        </button>
      </div>
      <Problem error={error} />
      {rows.length ? <TrialTable campaign={campaign} trials={rows} /> : <Empty title="No trial matches" />}
      {last > 0 && (
        <div class="row pager">
          <span class="note push">
            {count(at * PAGE_SIZE + 1)} to {count(at * PAGE_SIZE + rows.length)} of {count(matches.length)}
          </span>
          {turn("Newer", at - 1)}
          {turn("Older", at + 1)}
        </div>
      )}
    </section>
  );
}
