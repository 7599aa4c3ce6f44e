// Experiments done by hand: ask for settings, run them, type in what came out.
import { useMemo, useState } from "preact/hooks";
import type { Result, Trial } from "#json/trial";
import { useEntry } from "../components/entry_fields";
import { Text } from "../components/fields";
import { Card, Empty, Facts, Problem } from "../components/states";
import { TrialTable } from "../components/trial_table";
import { type Draft, write } from "../data/api";
import type { Campaign } from "../data/campaign";
import { MISSING } from "../data/entry";
import { useAction } from "../data/hooks";
import { coordinate } from "../data/space";
import { count, estimate, parseNumber, settingText, titleOf } from "../data/text";

interface Props {
  campaign: Campaign;
  /** Shows the server's warnings, which outlive the form that drew them. */
  warn: (warnings: string[]) => void;
}

const PENDING_AT_A_TIME = 24;

async function report({ campaign, warn }: Props, result: Draft<Result>) {
  warn((await write("ReportResult", { session_id: campaign.session.session_id, results: [result] })).warnings);
}

function Suggest({ campaign, warn }: Props) {
  const [text, setText] = useState("1");
  const { handle, busy, error } = useAction();
  const suggest = handle(async () => {
    const request = { session_id: campaign.session.session_id, count: parseNumber("How many", text) };
    const { shortfall_message } = await write("SuggestNext", request);
    warn(shortfall_message ? [shortfall_message] : []);
  });
  return (
    <form class="stack" onSubmit={suggest}>
      <div class="row">
        <Text label="How many" size="narrow" required value={text} onChange={setText} />
        <button class="primary" disabled={busy}>
          {busy ? "Choosing…" : "Suggest next"}
        </button>
      </div>
      <Problem error={error} />
    </form>
  );
}

function expectation({ outputs }: Campaign, { explanation }: Trial) {
  const { mean = [], stddev = [], source } = explanation ?? {};
  const known = outputs.filter(({ index, response }) => !response.axis && Number.isFinite(mean[index])).slice(0, 4);
  if (known.length)
    return `Expect ${known.map(({ name, index }) => `${name} ${estimate(mean[index], stddev[index])}`).join(", ")}`;
  return source === "OPENING" ? "Part of the opening design" : "";
}

function PendingTrial(props: Props & { trial: Trial }) {
  const { campaign, trial } = props;
  const { fields, changes, touched, clear } = useEntry(campaign, trial);
  const [reason, setReason] = useState("");
  const { handle, busy, error } = useAction();
  const save = handle(() => report(props, changes()).then(clear));
  const fail = (infeasible: boolean) =>
    handle(() => report(props, { trial_id: trial.trial_id, point: changes().point, failure: { infeasible, reason } }));
  const abandon = handle(async () => {
    await write("AbandonTrials", { session_id: campaign.session.session_id, trial_ids: [trial.trial_id], reason });
  });
  const note = [trial.client_id && `Asked for by ${trial.client_id}`, expectation(campaign, trial)]
    .filter(Boolean)
    .join(" · ");
  return (
    <Card title={`Trial ${trial.trial_id}`} note={note}>
      <Facts
        items={campaign.space.inputs.map((input) => [
          titleOf(input),
          settingText(input, coordinate(input, trial.point)),
        ])}
      />
      <form class="stack" onSubmit={save}>
        <div class="row">
          {fields.values}
          <button class="primary" disabled={busy || !touched}>
            Save result
          </button>
        </div>
        <details>
          <summary>I used other settings, or know the error</summary>
          <div class="row">
            {fields.settings}
            {fields.stddevs}
          </div>
        </details>
      </form>
      <details>
        <summary>It gave no result</summary>
        <div class="row">
          <Text label="What happened" size="wide" value={reason} onChange={setReason} />
          <button disabled={busy} onClick={fail(true)}>
            The setting cannot work
          </button>
          <button disabled={busy} onClick={fail(false)}>
            It failed by accident
          </button>
          <button disabled={busy} onClick={abandon}>
            I will not run it
          </button>
        </div>
      </details>
      <Problem error={error} />
    </Card>
  );
}

function OwnResult(props: Props) {
  const { fields, changes, clear } = useEntry(props.campaign);
  const { handle, busy, error } = useAction();
  return (
    <details class="card">
      <summary>Add a result that was not suggested</summary>
      <form class="stack" aria-label="Own result" onSubmit={handle(() => report(props, changes()).then(clear))}>
        <div class="row">{fields.settings}</div>
        <div class="row">
          {fields.values}
          {fields.stddevs}
          <button class="primary" disabled={busy}>
            Add result
          </button>
        </div>
        <Problem error={error} />
      </form>
    </details>
  );
}

export function RunView({ campaign }: { campaign: Campaign }) {
  const { trials, outputs } = campaign;
  const [warnings, warn] = useState<string[]>([]);
  const [shown, setShown] = useState(PENDING_AT_A_TIME);
  const pending = useMemo(() => trials.filter((trial) => trial.state === "PENDING"), [trials]);
  const latest = useMemo(
    () =>
      trials
        .filter((trial) => trial.state !== "PENDING")
        .sort((a, b) => +a.version - +b.version)
        .slice(-5)
        .reverse(),
    [trials],
  );
  const props = { campaign, warn };
  return (
    <>
      <Suggest {...props} />
      {warnings.map((warning) => (
        <p key={warning} class="notice warning" role="status">
          {warning}
        </p>
      ))}
      {pending.length === 0 && !campaign.loading && (
        <Empty title="Nothing is waiting to be run">
          <p>
            Ask for the next settings, run them, and type in what you measure. Pending trials wait here for as long as
            it takes.
          </p>
        </Empty>
      )}
      {pending.length > 0 && outputs.length > 1 && (
        <p class="note">Leave a response blank if it comes later. Type “{MISSING}” if it never will.</p>
      )}
      {pending.slice(0, shown).map((trial) => (
        <PendingTrial key={trial.trial_id} trial={trial} {...props} />
      ))}
      {pending.length > shown && (
        <button onClick={() => setShown(shown + PENDING_AT_A_TIME)}>
          Show more of the {count(pending.length)} pending
        </button>
      )}
      <OwnResult {...props} />
      {latest.length > 0 && (
        <Card title="Latest results" note="Edit one to correct a typo">
          <TrialTable campaign={campaign} trials={latest} />
        </Card>
      )}
    </>
  );
}
