import type { Campaign } from "../data/campaign";
import type { Output } from "../data/outputs";
import { short } from "../data/text";
import { Choice, Slider } from "./fields";
import { Empty } from "./states";
import { link } from "../data/routes";

export interface OutputProps {
  campaign: Campaign;
  output: Output;
  chooseOutput: (index: number) => void;
}

/** Chooses a response and, for a vector output, a position on its axis. */
export function OutputChoice({ campaign: { outputs }, output, chooseOutput }: OutputProps) {
  const first = output.index - output.position;
  const { axis } = output.response;
  const options = outputs.filter((o) => o.position === 0).map((o) => [o.index, o.response.name] as const);
  return (
    <>
      <Choice label="Response" value={first} options={options} onChange={chooseOutput} />
      {axis && (
        <Slider
          label={axis.name || "Position"}
          value={output.position}
          max={axis.values.length - 1}
          text={short(axis.values[output.position], 10)}
          onChange={(position) => chooseOutput(first + position)}
        />
      )}
    </>
  );
}

export function NoResults({ campaign, output }: OutputProps) {
  return (
    <Empty title={`No result for ${output.name} yet`}>
      <p>This view appears with the first result, and follows each new one.</p>
      <a class="button primary" href={link(campaign.session.session_id, "run")}>
        Run an experiment
      </a>
    </Empty>
  );
}
