// Slices of the posterior that load themselves and follow the campaign.
import { useCallback, useMemo, useRef, useState } from "preact/hooks";
import type { Trial } from "#json/trial";
import { curve, seriesCurve, sharedRange } from "../charts/curves";
import { heatMap } from "../charts/heat_map";
import { call } from "../data/api";
import type { Campaign } from "../data/campaign";
import { useQuery, useStable } from "../data/hooks";
import { levelsOf, type Output } from "../data/outputs";
import { loadSlices, markersOf, MOST_MARKERS, type Slice, tableOf } from "../data/slice";
import type { Setting } from "../data/space";
import { titleOf } from "../data/text";
import { Chart } from "./chart";
import { Answer, Card, Empty } from "./states";

interface Props {
  campaign: Campaign;
  output: Output;
  through: Setting;
}

/** Loads slices, and finds the trials to draw on each. */
function useSlices({ campaign, output, through }: Props, wanted: number[][]) {
  const { session_id, version } = campaign.session;
  const { space } = campaign;
  const directions = useStable(wanted);
  const load = useCallback(
    (signal: AbortSignal) => loadSlices(session_id, { space, output, through }, directions, signal),
    [session_id, space, output, through, directions],
  );
  const query = useQuery(load, version);
  // Redrawing for each page of a long list would only delay the next.
  const settled = useRef<Trial[]>(campaign.trials);
  if (!campaign.loading) settled.current = campaign.trials;
  const trials = settled.current;
  const markers = useMemo(() => query.data?.map((slice) => markersOf(slice, trials)) ?? [], [query.data, trials]);
  return { query, markers };
}

const isRuledOut = (slice: Slice) => slice.cells.every((cell) => Number.isNaN(cell.mean));

export function HeatMaps(props: Props & { x: number; y: number; hold: (setting: Setting) => void }) {
  const { query, markers } = useSlices(props, [[props.x, props.y]]);
  const map = (slice: Slice, field: "mean" | "stddev") => (
    <Chart draw={(width) => heatMap(slice, field, markers[0], width, props.hold)} inputs={[slice, markers]} />
  );
  return (
    <Answer query={query} what="the model">
      {([slice]) =>
        isRuledOut(slice) ? (
          <Empty title="The constraints rule out this whole slice">
            <p>Choose other inputs to show, or move the slice.</p>
          </Empty>
        ) : (
          <div class="pair">
            <Card title={`Predicted ${titleOf(slice.output)}`} note="Click to move the slice">
              {map(slice, "mean")}
            </Card>
            <Card title="Uncertainty" note="One standard deviation, without noise">
              {map(slice, "stddev")}
            </Card>
          </div>
        )
      }
    </Answer>
  );
}

const CURVES_AT_A_TIME = 9;

export function Curves(props: Props) {
  const { inputs } = props.campaign.space;
  const [shown, setShown] = useState(CURVES_AT_A_TIME);
  const { query, markers } = useSlices(
    props,
    inputs.slice(0, shown).map((_, i) => [i]),
  );
  const range = useMemo(() => sharedRange(query.data ?? [], markers.flat()), [query.data, markers]);
  return (
    <Card
      title={inputs.length > 1 ? "Along each input" : `Predicted ${titleOf(props.output)}`}
      note="Mean and 95% interval"
    >
      <Answer query={query} what="the model">
        {(slices) => (
          <div class="multiples">
            {slices.map((slice, i) => (
              <Chart key={i} draw={(width) => curve(slice, markers[i], range, width)} inputs={[slice, markers]} />
            ))}
          </div>
        )}
      </Answer>
      {shown < inputs.length && <button onClick={() => setShown(shown + CURVES_AT_A_TIME)}>Show more inputs</button>}
    </Card>
  );
}

export function Series({ campaign: { session, space }, output: { response, position }, through }: Props) {
  const { session_id, version } = session;
  const load = useCallback(
    async (signal: AbortSignal) => {
      const request = { session_id, points: tableOf(space, [through]), responses: [response.name] };
      const { responses } = await call("GetPosterior", request, signal);
      const points = responses.map(({ name, mean, stddev }) => ({
        at: Number(name.slice(response.name.length + 1, -1)),
        mean: mean[0],
        stddev: stddev[0],
      }));
      return { response, points };
    },
    [session_id, space, through, response],
  );
  const note = `Mean and 95% interval at the slice's setting${response.observed ? "; squares are the observations" : ""}`;
  return (
    <Card title={`All of ${response.name}`} note={note}>
      <Answer query={useQuery(load, version)} what="the model">
        {(data) => (
          <Chart draw={(width) => seriesCurve(data.response, data.points, position, width)} inputs={[data, position]} />
        )}
      </Answer>
    </Card>
  );
}

export function Key({ campaign: { trials, space, session }, output }: Omit<Props, "through">) {
  return (
    <ul class="key note" aria-label="Key">
      <li class="result">Result{space.inputs.length > 1 && ", fainter the further from the slice"}</li>
      <li class="pending">Pending</li>
      {Number(session.counts?.infeasible) > 0 && <li class="infeasible">Infeasible</li>}
      {levelsOf(output).length > 0 && <li class="level">Threshold or limit</li>}
      {space.rules.length > 0 && <li class="ruled-out">Outside the constraints</li>}
      {trials.length > MOST_MARKERS && <li>Each chart shows the nearest {MOST_MARKERS} results</li>}
    </ul>
  );
}
