// The posterior, sliced.
import { useCallback } from "preact/hooks";
import { Choice, Slider } from "../components/fields";
import { NoResults, OutputChoice, type OutputProps } from "../components/output_choice";
import { Curves, HeatMaps, Key, Series } from "../components/slices";
import { Answer, Card, Loading } from "../components/states";
import { call } from "../data/api";
import type { Campaign } from "../data/campaign";
import { useQuery, useStable } from "../data/hooks";
import { isModelled, isOptimized, own } from "../data/outputs";
import { centre, fractionOf, mixtures, move, nearest, type Setting, settingOf, type Space } from "../data/space";
import { estimate, percent, settingText, titleOf } from "../data/text";

/** What the user has chosen: the heat maps' inputs, and the setting that all slices pass through. */
export interface Cut {
  x?: number;
  y?: number;
  through?: Setting;
}

const SLIDER_STEPS = 200;

/** Prefers inputs with many values, and never both halves of a mixture of two. */
function defaultAxes(space: Space) {
  const order = [...space.inputs.keys()].sort(
    (a, b) => Number(!!space.inputs[a].levels) - Number(!!space.inputs[b].levels),
  );
  const tied = (i: number) =>
    mixtures(space).some(({ weights }) => weights.every((w, k) => !w || k === i || k === order[0]));
  return { x: order[0], y: order.slice(1).find((i) => !tied(i)) };
}

function Sliders({ space, through, hold }: { space: Space; through: Setting; hold: (setting: Setting) => void }) {
  return space.inputs.map((input, i) => {
    const set = (value: number) => hold(move(space, through, new Map([[i, value]])));
    const label = titleOf(input);
    return input.labels ? (
      <Choice key={i} label={label} value={through[i]} options={[...input.labels.entries()]} onChange={set} />
    ) : (
      <Slider key={i} label={label} text={settingText(input, through[i])} {...sliderOf(input, through[i], set)} />
    );
  });
}

/** Each notch must reach another value, or the arrow keys would stick. */
function sliderOf(input: Space["inputs"][0], value: number, set: (value: number) => void) {
  const notches = input.levels ?? [
    ...new Set(Array.from({ length: SLIDER_STEPS + 1 }, (_, i) => nearest(input, i / SLIDER_STEPS))),
  ];
  const miss = (i: number) => Math.abs(fractionOf(input, notches[i]) - fractionOf(input, value));
  return {
    max: notches.length - 1,
    value: [...notches.keys()].reduce((best, i) => (miss(i) < miss(best) ? i : best)),
    onChange: (i: number) => set(notches[i]),
  };
}

function Best({
  campaign: { session, space },
  name,
  hold,
}: {
  campaign: Campaign;
  name: string;
  hold: (setting: Setting) => void;
}) {
  const { session_id, version } = session;
  const query = useQuery(
    useCallback((signal: AbortSignal) => call("GetBest", { session_id }, signal), [session_id]),
    version,
  );
  return (
    <Card title={`Best ${name}`}>
      <Answer query={query} what="the best setting">
        {({ predicted, measured, warnings }) => (
          <>
            {[predicted, measured].map(
              (best, i) =>
                best && (
                  <div key={i} class="best">
                    <span class="note">{i ? `Of those run: trial ${best.trial_id}` : "Predicted"}</span>
                    <strong>{estimate(own(best.mean, name) ?? NaN, own(best.stddev, name) ?? NaN)}</strong>
                    <button class="quiet" onClick={() => hold(settingOf(space, best.point))}>
                      Slice there
                    </button>
                    {best.in_spec_probability !== undefined && (
                      <span class="note">{percent(best.in_spec_probability)} likely within limits</span>
                    )}
                  </div>
                ),
            )}
            {warnings.map((warning) => (
              <p key={warning} class="notice warning">
                {warning}
              </p>
            ))}
          </>
        )}
      </Answer>
    </Card>
  );
}

export function ModelView(props: OutputProps & { cut: Cut; setCut: (cut: Cut) => void }) {
  const { campaign, output, cut, setCut } = props;
  const { space, trials, outputs } = campaign;
  const through = useStable(cut.through ?? centre(space, trials));
  const { x, y } = { ...defaultAxes(space), ...cut };
  const hold = (setting: Setting) => setCut({ ...cut, through: setting });
  const names = space.inputs.map(({ name }, i) => [i, name] as const);
  const known = trials.some((trial) => isModelled(trial, output));
  const optimized = outputs.find((o) => isOptimized(o.response) && trials.some((trial) => isModelled(trial, o)));
  const slicing = { campaign, output, through };
  return (
    <div class="split">
      <aside class="stack">
        <Card title="Show">
          <OutputChoice {...props} />
          {y !== undefined && (
            <>
              <Choice
                label="Across"
                value={x}
                options={names}
                onChange={(i) => setCut({ ...cut, x: i, y: i === y ? x : y })}
              />
              <Choice
                label="Up"
                value={y}
                options={names}
                onChange={(i) => setCut({ ...cut, y: i, x: i === x ? y : x })}
              />
            </>
          )}
        </Card>
        {optimized && <Best campaign={campaign} name={optimized.name} hold={hold} />}
        {(space.inputs.length > 1 || output.response.axis) && (
          <Card
            title="Slice through"
            note={mixtures(space).length > 0 && "When one ingredient changes, the others keep their proportions."}
          >
            <Sliders space={space} through={through} hold={hold} />
          </Card>
        )}
      </aside>
      {known ? (
        <div class="stack">
          {output.response.axis && <Series {...slicing} />}
          {y !== undefined && <HeatMaps {...slicing} x={x} y={y} hold={hold} />}
          <Curves {...slicing} />
          <Key campaign={campaign} output={output} />
        </div>
      ) : campaign.loading ? (
        <Loading what="trials" />
      ) : (
        <NoResults {...props} />
      )}
    </div>
  );
}
