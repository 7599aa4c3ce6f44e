import { useCallback, useMemo } from "preact/hooks";
import type { GetDiagnosticsResponse_Diagnostics as Diagnostics } from "#json/analysis";
import { importanceBars, learningCurve, parityPlot, weightCurve, weightsOf } from "../charts/health";
import { Chart } from "../components/chart";
import { NoResults, OutputChoice, type OutputProps } from "../components/output_choice";
import { Answer, Card, Empty, Facts, Loading } from "../components/states";
import { TrialTable } from "../components/trial_table";
import { call } from "../data/api";
import type { Campaign } from "../data/campaign";
import { useQuery } from "../data/hooks";
import { isModelled, type Output } from "../data/outputs";
import { percent, reading, short } from "../data/text";

function Weights({ campaign: { trials, session } }: { campaign: Campaign }) {
  const weights = useMemo(() => weightsOf(trials), [trials]);
  const fixed = session.resolved_strategy?.custom?.trade_off?.fixed?.explore_weight;
  const interval = weights.some(({ lower }) => lower !== undefined) ? ", with BHEEM's 95% interval" : "";
  return (
    <Card title="Exploration weight" note={`What each suggestion was chosen with${interval}`}>
      {fixed === 0 || fixed === 1 ? (
        <Empty title="This strategy follows a single score">
          <p>One that trades two scores off, such as BHEEM, shows its weight here.</p>
        </Empty>
      ) : weights.length ? (
        <Chart draw={(width) => weightCurve(weights, width)} inputs={[weights]} />
      ) : (
        <Empty title="No weights yet">
          <p>They begin with the first suggestion after the opening design.</p>
        </Empty>
      )}
    </Card>
  );
}

function Suspects({ campaign, health }: { campaign: Campaign; health: Diagnostics }) {
  const suspects = health.suspects.slice(0, 10);
  const trials = suspects.flatMap(({ trial_id }) => campaign.trials.find((t) => t.trial_id === trial_id) ?? []);
  const [{ trial_id, value, predicted }] = suspects;
  const note = `Worst first: trial ${trial_id} reads ${reading(value)} where the others predict ${short(predicted)}`;
  return (
    <Card title="Results worth a second look" note={note}>
      <TrialTable campaign={campaign} trials={trials} />
    </Card>
  );
}

function Report({ campaign, output, health }: { campaign: Campaign; output: Output; health: Diagnostics }) {
  const amount = (value: number) => `${short(value, 3)} ${output.unit}`;
  return (
    <>
      <Facts
        items={[
          ["Error of the map", amount(health.estimated_error), `cautiously, up to ${short(health.error_bound, 3)}`],
          ["Measurement noise", amount(health.noise_stddev), "one standard deviation"],
          ["Leave-one-out R²", health.loo_r_squared.toFixed(3), `error ${amount(health.loo_error)}`],
          ["Coverage", percent(health.coverage), "of results are in their 95% interval"],
        ]}
      />
      {health.suspects.length > 0 && <Suspects campaign={campaign} health={health} />}
      <div class="pair">
        <Card title="Learning curve" note="How well each suggestion was predicted before it was run">
          {health.learning_curve?.results.length ? (
            <Chart draw={(width) => learningCurve(health, output, width)} inputs={[health]} />
          ) : (
            <Empty title="No curve yet">
              <p>It begins once suggestions made by the model have results.</p>
            </Empty>
          )}
        </Card>
        <Card title="Predicted against measured" note="Each result, predicted from all the others">
          {health.leave_one_out?.measured.length ? (
            <Chart draw={(width) => parityPlot(health, output, width)} inputs={[health]} />
          ) : (
            <Empty title="Too few results" />
          )}
        </Card>
        <Card title="Which inputs matter" note="How much the prediction varies with each">
          {Object.values(health.importance).some((share) => share > 0) ? (
            <Chart draw={(width) => importanceBars(health, width)} inputs={[health]} />
          ) : (
            <Empty title="The prediction does not vary yet" />
          )}
        </Card>
        <Weights campaign={campaign} />
      </div>
    </>
  );
}

function LiveReport({ campaign, output }: OutputProps) {
  const { session_id, version } = campaign.session;
  const load = useCallback(
    async (signal: AbortSignal) => ({
      output,
      ...(await call("GetDiagnostics", { session_id, responses: [output.name] }, signal)),
    }),
    [session_id, output],
  );
  return (
    <Answer query={useQuery(load, version)} what="diagnostics">
      {(data) => (
        <>
          <p class={`notice ${data.can_stop ? "good" : ""}`}>{data.advice}</p>
          <Report campaign={campaign} output={data.output} health={data.responses[0]} />
        </>
      )}
    </Answer>
  );
}

export function DiagnosticsView(props: OutputProps) {
  const { campaign, output } = props;
  const known = campaign.trials.some((trial) => isModelled(trial, output));
  return (
    <>
      {campaign.outputs.length > 1 && (
        <div class="row">
          <OutputChoice {...props} />
        </div>
      )}
      {known ? <LiveReport {...props} /> : campaign.loading ? <Loading what="trials" /> : <NoResults {...props} />}
    </>
  );
}
