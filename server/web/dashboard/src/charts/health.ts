// Charts of how far the model can be trusted.
import * as Plot from "@observablehq/plot";
import type { GetDiagnosticsResponse_Diagnostics as Diagnostics } from "#json/analysis";
import type { Trial } from "#json/trial";
import type { Output } from "../data/outputs";
import { thin } from "../data/slice";
import { count, estimate, percent, reading, short, titleOf } from "../data/text";
import { ALERT, axis, clip, frame, MODEL, marginFor, plot, tip, Z95 } from "./common";

const HEIGHT = 300;
const MOST_POINTS = 1000;
const wholeTicks = (value: number) => (Number.isInteger(value) ? count(value) : "");

export function learningCurve({ learning_curve: curve }: Diagnostics, output: Output, width: number) {
  const all = curve?.results.map((results, i) => ({ results: Number(results), error: curve.error[i] })) ?? [];
  const points = thin(all, MOST_POINTS);
  const place = { x: "results", y: "error" };
  const errors = points.map((p) => p.error);
  const wide = Math.min(...errors) > 0 && Math.max(...errors) > 30 * Math.min(...errors);
  const target = output.response.target_error;
  const title = (p: (typeof points)[0]) => `${count(p.results)} results: error ${short(p.error, 3)}`;
  return plot({
    width,
    height: HEIGHT,
    ariaLabel: "Learning curve",
    x: { ...axis("Results"), tickFormat: wholeTicks, inset: 10 },
    y: {
      ...axis(titleOf({ name: "Prediction error", unit: output.unit })),
      type: wide ? "log" : "linear",
      zero: !wide,
      nice: true,
      grid: true,
      ticks: 5,
    },
    marks: [
      frame(),
      Plot.ruleY(target === undefined ? [] : [target], { stroke: ALERT, strokeDasharray: "6 4" }),
      Plot.line(points, { ...place, stroke: MODEL, strokeWidth: 2 }),
      Plot.dot(points.length <= 60 ? points : [], { ...place, fill: MODEL, r: 2.5 }),
      tip(points, Plot.pointerX({ ...place, title })),
    ],
  });
}

export function parityPlot({ leave_one_out: loo, suspects }: Diagnostics, output: Output, width: number) {
  const suspected = new Set(suspects.map((suspect) => suspect.trial_id));
  const all =
    loo?.trial_ids.map((id, i) => ({ id, x: loo.measured[i], y: loo.predicted[i], stddev: loo.stddev[i] })) ?? [];
  type Row = (typeof all)[0];
  const usual = thin(
    all.filter((row) => !suspected.has(row.id)),
    MOST_POINTS,
  );
  const odd = all.filter((row) => suspected.has(row.id));
  const values = all.flatMap((row) => [row.x, row.y]);
  const domain = [Math.min(...values), Math.max(...values)];
  const scale = (name: string) => ({ ...axis(`${name} ${titleOf(output)}`), domain, grid: true, inset: 12, ticks: 6 });
  const title = (row: Row) => `Trial ${row.id}\nMeasured: ${reading(row.x)}\nPredicted: ${estimate(row.y, row.stddev)}`;
  const crowded = usual.length > 200;
  return plot({
    width,
    height: HEIGHT,
    marginLeft: marginFor(domain),
    ariaLabel: "Predicted against measured",
    x: scale("Measured"),
    y: scale("Predicted"),
    marks: [
      frame(),
      Plot.line(domain, { x: Plot.identity, y: Plot.identity, strokeOpacity: 0.5, strokeWidth: 1 }),
      Plot.ruleX(crowded ? [] : usual, {
        x: "x",
        y1: (row: Row) => row.y - Z95 * row.stddev,
        y2: (row: Row) => row.y + Z95 * row.stddev,
        stroke: MODEL,
        strokeOpacity: 0.35,
        clip: true,
      }),
      Plot.dot(usual, { x: "x", y: "y", fill: MODEL, r: crowded ? 2 : 3.2, fillOpacity: crowded ? 0.4 : 1 }),
      Plot.dot(odd, { x: "x", y: "y", fill: ALERT, symbol: "triangle", r: 4.5 }),
      tip([...usual, ...odd], Plot.pointer({ x: "x", y: "y", title })),
    ],
  });
}

export function importanceBars({ importance }: Diagnostics, width: number) {
  const shares = Object.entries(importance).sort((a, b) => b[1] - a[1]);
  const place = { y: "0", x: "1" };
  return plot({
    width,
    height: 52 + shares.length * Math.max(20, Math.min(72, (HEIGHT - 52) / shares.length)),
    marginLeft: 24 + 7 * Math.min(20, Math.max(...shares.map(([name]) => name.length))),
    marginRight: 44,
    ariaLabel: "Which inputs matter",
    x: { ...axis("Share of the variation"), tickFormat: percent, grid: true, ticks: 5, nice: true },
    y: {
      type: "band",
      domain: shares.map(([name]) => name),
      label: null,
      tickSize: 0,
      padding: 0.3,
      tickFormat: (name: string) => clip(name, 20),
    },
    marks: [
      Plot.barX(shares, { ...place, fill: MODEL, title: "0" }),
      Plot.text(shares, {
        ...place,
        text: ([, share]: [string, number]) => percent(share),
        textAnchor: "start",
        dx: 6,
      }),
      Plot.ruleX([0], { stroke: "var(--line-strong)" }),
    ],
  });
}

export interface Weight {
  order: number;
  weight: number;
  lower?: number;
  upper?: number;
}

/** The weight that each suggestion was chosen with. */
export function weightsOf(trials: Trial[]): Weight[] {
  const weights = trials.flatMap(({ explanation }, i) => {
    if (explanation?.explore_weight === undefined) return [];
    const { lower, upper } = explanation.weight_posterior ?? {};
    return [{ order: i + 1, weight: explanation.explore_weight, lower, upper }];
  });
  return thin(weights, MOST_POINTS);
}

export function weightCurve(weights: Weight[], width: number) {
  const place = { x: "order", y: "weight" };
  const title = ({ weight, lower, upper }: Weight) =>
    `Weight ${weight.toFixed(2)}` + (lower === undefined ? "" : ` (${lower.toFixed(2)} to ${upper?.toFixed(2)})`);
  return plot({
    width,
    height: HEIGHT,
    ariaLabel: "Exploration weight",
    x: { ...axis("Trials, in order"), tickFormat: wholeTicks, inset: 10 },
    y: { ...axis("Exploit (0) to explore (1)"), domain: [0, 1], grid: true, ticks: 5, inset: 8 },
    marks: [
      frame(),
      Plot.areaY(weights, { x: "order", y1: "lower", y2: "upper", fill: MODEL, fillOpacity: 0.18 }),
      Plot.line(weights, { ...place, stroke: MODEL, strokeWidth: 2 }),
      Plot.dot(weights.length <= 60 ? weights : [], { ...place, fill: MODEL, r: 2.5 }),
      tip(weights, Plot.pointerX({ ...place, title })),
    ],
  });
}
