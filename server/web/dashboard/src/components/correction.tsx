import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Trial } from "#json/trial";
import { call, write } from "../data/api";
import type { Campaign } from "../data/campaign";
import { entryOf } from "../data/entry";
import { useAction, useQuery } from "../data/hooks";
import { dateTime } from "../data/text";
import { useEntry } from "./entry_fields";
import { Check, Text } from "./fields";
import { Answer, Problem } from "./states";

interface Props {
  campaign: Campaign;
  trial: Trial;
}

/** Says what each revision changed. */
function History({ campaign: { session, space }, trial }: Props) {
  const [session_id, trial_id] = [session.session_id, trial.trial_id];
  const load = useCallback(
    (signal: AbortSignal) => call("GetTrialHistory", { session_id, trial_id }, signal),
    [session_id, trial_id],
  );
  const responses = session.spec?.responses ?? [];
  const facts = (state?: Trial) => {
    if (!state) return [];
    const { settings, values } = entryOf(space.inputs, responses, state);
    return [
      state.state.toLowerCase() + (state.excluded ? ", excluded" : ""),
      ...responses.flatMap(({ name }, i) => (values[i] ? [`${name} = ${values[i]}`] : [])),
      ...space.inputs.map(({ name }, i) => `${name} = ${settings[i]}`),
    ];
  };
  return (
    <Answer query={useQuery(load, trial.version)} what="the history">
      {({ revisions }) => (
        <ol class="history" aria-label="History">
          {revisions.map(({ trial: state, time, author, reason }, i) => {
            const before = facts(i ? revisions[i - 1].trial : undefined);
            return (
              <li key={i}>
                <span class="note">{[dateTime(time), author, reason].filter(Boolean).join(" · ")}</span>
                {facts(state)
                  .filter((fact) => !before.includes(fact))
                  .join("; ")}
              </li>
            );
          })}
        </ol>
      )}
    </Answer>
  );
}

/** A dialog that corrects or excludes a result, or takes a late one. */
export function Correction({ campaign, trial, close }: Props & { close: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const { fields, changes, touched } = useEntry(campaign, trial);
  const [excluded, setExcluded] = useState(trial.excluded);
  const [reason, setReason] = useState("");
  const { handle, busy, error } = useAction();
  const save = handle(async () => {
    await write("AmendTrial", {
      session_id: campaign.session.session_id,
      result: changes(),
      excluded: excluded === trial.excluded ? undefined : excluded,
      reason,
    });
    close();
  });
  return (
    <dialog ref={dialog} onClose={close} aria-label={`Trial ${trial.trial_id}`}>
      <form class="stack" onSubmit={save}>
        <h2>Trial {trial.trial_id}</h2>
        <div class="row">{fields.values}</div>
        <details>
          <summary>Error bars</summary>
          <div class="row">{fields.stddevs}</div>
        </details>
        <h3>Settings used</h3>
        <div class="row ruled">{fields.settings}</div>
        <div class="row">
          <Text label="Reason for the change" size="wide" value={reason} onChange={setReason} />
          <Check label="Leave out of the model" value={excluded} onChange={setExcluded} />
        </div>
        <Problem error={error} />
        <div class="row">
          <button class="primary" disabled={busy || (!touched && excluded === trial.excluded)}>
            Save correction
          </button>
          <button type="button" onClick={close}>
            Cancel
          </button>
        </div>
        <h3>History</h3>
        <History campaign={campaign} trial={trial} />
      </form>
    </dialog>
  );
}
