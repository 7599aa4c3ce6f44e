import { useState } from "preact/hooks";
import type { Response } from "#json/space";
import type { Trial } from "#json/trial";
import type { Campaign } from "../data/campaign";
import { own } from "../data/outputs";
import { coordinate } from "../data/space";
import { reading, settingText, short, titleOf } from "../data/text";
import { Correction } from "./correction";

export function responseText(trial: Trial, { name }: Response) {
  const [value, series, stddev] = [own(trial.values, name), own(trial.series, name), own(trial.stddevs, name)];
  if (series) return `${series.values.length - series.gaps.length} values`;
  if (value === undefined) return trial.missing.includes(name) ? "missing" : "";
  return reading(value) + (stddev === undefined ? "" : ` ± ${short(stddev, 3)}`);
}

export const notesOf = ({ failure, metadata, client_id }: Trial) =>
  [failure?.reason, client_id, ...Object.entries(metadata).map(([key, value]) => `${key}: ${value}`)]
    .filter(Boolean)
    .join(" · ");

/** Some of a campaign's trials, each with a way to correct it. */
export function TrialTable({ campaign, trials }: { campaign: Campaign; trials: Trial[] }) {
  const [correcting, setCorrecting] = useState<Trial>();
  const { inputs } = campaign.space;
  const responses = campaign.session.spec?.responses ?? [];
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            <th>Trial</th>
            <th>State</th>
            {inputs.map((input) => (
              <th key={input.name} class={input.labels ? "" : "number"}>
                {titleOf(input)}
              </th>
            ))}
            {responses.map((response) => (
              <th key={response.name} class="number">
                {titleOf(response)}
              </th>
            ))}
            <th>Notes</th>
            <td />
          </tr>
        </thead>
        <tbody>
          {trials.map((trial) => (
            <tr key={trial.trial_id} class={trial.excluded ? "excluded" : ""}>
              <td>{trial.trial_id}</td>
              <td>
                <span class={`badge ${trial.excluded ? "" : trial.state.toLowerCase()}`}>
                  {trial.excluded ? "excluded" : trial.state.toLowerCase()}
                </span>
              </td>
              {inputs.map((input) => (
                <td key={input.name} class={input.labels ? "" : "number"}>
                  {settingText(input, coordinate(input, trial.point))}
                </td>
              ))}
              {responses.map((response) => (
                <td key={response.name} class="number result">
                  {responseText(trial, response)}
                </td>
              ))}
              <td class="note prose">{notesOf(trial)}</td>
              <td class="number">
                <button class="quiet" aria-label={`Edit trial ${trial.trial_id}`} onClick={() => setCorrecting(trial)}>
                  Edit
                </button>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {correcting && <Correction campaign={campaign} trial={correcting} close={() => setCorrecting(undefined)} />}
    </div>
  );
}
