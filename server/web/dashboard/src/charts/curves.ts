// The prediction along one input, or along a vector output's axis.
import * as Plot from "@observablehq/plot";
import type { Response } from "#json/space";
import { levelsOf } from "../data/outputs";
import type { Cell, Marker, Slice } from "../data/slice";
import { estimate, reading, settingText, titleOf } from "../data/text";
import { ALERT, axis, frame, inputAxis, isInside, markerMarks, MODEL, marginFor, plot, tip, Z95 } from "./common";

type Prediction = Pick<Cell, "mean" | "stddev">;
const lower = (p: Prediction) => p.mean - Z95 * p.stddev;
const upper = (p: Prediction) => p.mean + Z95 * p.stddev;

function band<T extends Prediction>(data: T[], x: (item: T) => number) {
  return [
    Plot.areaY(data, { x, y1: lower, y2: upper, fill: MODEL, fillOpacity: 0.18 }),
    Plot.lineY(data, { x, y: "mean", stroke: MODEL, strokeWidth: 2 }),
  ];
}

const extent = (values: number[]): [number, number] => [Math.min(...values), Math.max(...values)];

/**
 * One vertical range for all curves, so that their slopes compare. It holds the bands and the results, except wild
 * ones, which would flatten the rest.
 */
export function sharedRange(slices: Slice[], markers: Marker[]) {
  const results = markers.flatMap((marker) => marker.value ?? []).sort((a, b) => a - b);
  const middle = results.slice(results.length >> 2, results.length - (results.length >> 2));
  const bands = slices.flatMap(({ cells, output }) => [...cells.map(lower), ...cells.map(upper), ...levelsOf(output)]);
  const [low, high] = extent([...bands.filter(Number.isFinite), ...middle]);
  const reach = 10 * (high - low);
  return extent([low, high, ...results.filter((value) => value > low - reach && value < high + reach)]);
}

const offScale = (markers: Marker[], edge: "top" | "bottom") =>
  Plot.dot(markers, {
    x: (m: Marker) => m.at[0],
    frameAnchor: edge,
    symbol: "triangle",
    rotate: edge === "top" ? 0 : 180,
    r: 4.5,
    fill: ALERT,
    title: (m: Marker) => `Trial ${m.trial.trial_id} is off the scale: ${reading(Number(m.value))}`,
  });

export function curve(slice: Slice, markers: Marker[], range: [number, number], width: number) {
  const { space, output, through, along, cells } = slice;
  const input = space.inputs[along[0]];
  const x = (cell: Cell) => cell.setting[along[0]];
  const allowed = cells.filter((cell) => !Number.isNaN(cell.mean));
  const title = (cell: Cell) =>
    `${input.name}: ${settingText(input, x(cell))}\n${output.name}: ${estimate(cell.mean, cell.stddev)}`;
  const inside = markers.filter(isInside([input]));
  const half = Math.min(13, (width - 80) / cells.length / 3);
  // Labels have no order, so no line joins them.
  const prediction = input.labels
    ? [
        Plot.ruleX(allowed, { x, y1: lower, y2: upper, stroke: MODEL, strokeOpacity: 0.18, strokeWidth: 2 * half }),
        Plot.ruleY(allowed, { x1: x, x2: x, y: "mean", inset: -half, stroke: MODEL, strokeWidth: 2.5 }),
      ]
    : band(cells, x);
  return plot({
    width,
    height: Math.min(420, Math.max(220, width * 0.45)),
    marginLeft: marginFor(range),
    ariaLabel: `${output.name} along ${input.name}`,
    x: { ...inputAxis(input, width - 80), ...(!input.labels && { domain: [input.min, input.max] }), inset: 8 },
    y: { ...axis(titleOf(output)), domain: range, grid: true, ticks: 5, insetTop: 8, insetBottom: 18 },
    marks: [
      frame(),
      space.inputs.length > 1
        ? Plot.ruleX([through[along[0]]], { strokeOpacity: 0.45, strokeDasharray: "2 3", clip: true })
        : null,
      Plot.ruleY(levelsOf(output), { stroke: ALERT, strokeDasharray: "6 4" }),
      prediction,
      markerMarks(
        inside.filter((m) => m.value === undefined || (m.value >= range[0] && m.value <= range[1])),
        { fill: "currentColor", onMap: false },
      ),
      offScale(
        inside.filter((m) => Number(m.value) > range[1]),
        "top",
      ),
      offScale(
        inside.filter((m) => Number(m.value) < range[0]),
        "bottom",
      ),
      tip(allowed, Plot.pointerX({ x, y: "mean", title })),
    ],
  });
}

export interface SeriesPoint extends Prediction {
  at: number;
}

/** A whole vector output at one setting, with the observations that it is calibrated against. */
export function seriesCurve(response: Response, points: SeriesPoint[], chosen: number, width: number) {
  const { values: positions = [], name = "" } = response.axis ?? {};
  const { values = [], gaps = [] } = response.observed?.series ?? {};
  const observed = values.flatMap((value, i) => (gaps.includes(i) ? [] : [[positions[i], value]]));
  const title = (p: SeriesPoint) => `${response.name}[${p.at}]: ${estimate(p.mean, p.stddev)}`;
  return plot({
    width,
    height: 260,
    ariaLabel: `${response.name} along its axis`,
    x: { ...axis(name), inset: 6 },
    y: { ...axis(titleOf(response)), grid: true, ticks: 5, inset: 8 },
    marks: [
      frame(),
      Plot.ruleX([positions[chosen]], { strokeOpacity: 0.45, strokeDasharray: "2 3" }),
      band(
        [...points].sort((a, b) => a.at - b.at),
        (p) => p.at,
      ),
      Plot.dot(observed, { symbol: "square", r: 3.5, stroke: "currentColor" }),
      tip(points, Plot.pointerX({ x: "at", y: "mean", title })),
    ],
  });
}
