// What all charts share. Colours are Okabe and Ito's, or perceptually uniform ramps, and shape repeats what they say.
import * as Plot from "@observablehq/plot";
import type { Marker } from "../data/slice";
import { fractionOf, type Input, valueAt } from "../data/space";
import { reading, resolved, short, titleOf } from "../data/text";

export const MODEL = "var(--model)";
export const PENDING = "var(--pending)";
export const ALERT = "var(--alert)";

/** Standard deviations to either side of a 95% interval. */
export const Z95 = 1.96;

export const tickFormat = (value: number) => short(value, 12);

export const axis = (label: string | null): Plot.ScaleOptions => ({
  label,
  labelAnchor: "center",
  labelArrow: "none",
  tickFormat,
  tickSize: 4,
});

export const plot = (options: Plot.PlotOptions) =>
  Plot.plot({ className: "plot", marginTop: 10, marginRight: 18, marginBottom: 42, marginLeft: 64, ...options });

/** Room for the vertical axis's labels, which are long where a range is narrow for its size. */
export function marginFor([low, high]: number[]) {
  const tick = (high - low) / 10;
  return Math.max(64, 34 + 7 * Math.max(resolved(low, tick).length, resolved(high, tick).length));
}

export const tip = (data: Plot.Data, options: Plot.TipOptions) => Plot.tip(data, { lineHeight: 1.3, ...options });

export const frame = () => Plot.frame({ stroke: "var(--line-strong)" });

/** The borders of cells centred on `values`. */
export function edgesOf(input: Input, values: number[]) {
  if (values.length === 1) {
    const margin = Math.abs(values[0]) / 2 || 0.5;
    return [values[0] - margin, values[0] + margin];
  }
  const at = values.map((value) => fractionOf(input, value));
  const padded = [2 * at[0] - at[1], ...at, 2 * at[at.length - 1] - at[at.length - 2]];
  return padded.slice(1).map((next, i) => valueAt(input, (padded[i] + next) / 2));
}

/** Cuts from the middle, since names often differ only in their ends. */
export const clip = (text: string, length: number) =>
  text.length > length ? `${text.slice(0, length >> 1)}…${text.slice(-((length - 1) >> 1))}` : text;

/** The scale of an input that has `pixels` to spread over. */
export function inputAxis(input: Input, pixels: number, vertical = false): Plot.ScaleOptions {
  const { levels, labels, log, min, max } = input;
  const scale: Plot.ScaleOptions = { ...axis(titleOf(input)), type: log ? "log" : "linear" };
  if (!levels) return { ...scale, domain: [min, max], ticks: Math.max(4, pixels / (vertical ? 50 : 80)) };
  const edges = edgesOf(input, levels);
  const stride = Math.ceil(levels.length / (pixels / (vertical ? 14 : labels ? 48 : 30)));
  const ticks = levels.filter((_, i) => i % stride === 0);
  const room = vertical ? 12 : Math.floor(pixels / ticks.length / 7);
  return {
    ...scale,
    domain: [edges[0], edges[edges.length - 1]],
    ticks,
    tickFormat: labels ? (index: number) => clip(labels[index], room) : tickFormat,
  };
}

/**
 * Draws trials, fainter the further they lie from the slice. On a map they get a rim, so as to show on any colour.
 * On a curve, those without a value sit on the floor.
 */
export function markerMarks(markers: Marker[], { fill, onMap }: { fill: string; onMap: boolean }) {
  const faintest = onMap ? 0.35 : 0.2;
  const dots = (kind: Marker["kind"], style: Plot.DotOptions, rim: string) => {
    const data = markers.filter((marker) => marker.kind === kind);
    const floor: Plot.DotOptions = kind === "result" ? { y: "value" } : { frameAnchor: "bottom", dy: -8 };
    const options: Plot.DotOptions = {
      x: (m: Marker) => m.at[0],
      ...(onMap ? { y: (m: Marker) => m.at[1] } : floor),
      opacity: kind === "result" ? { value: (m: Marker) => faintest + (1 - faintest) * m.nearness, scale: null } : 1,
      ...style,
    };
    const title = (m: Marker) => `Trial ${m.trial.trial_id}: ${m.value === undefined ? kind : reading(m.value)}`;
    return [
      onMap
        ? Plot.dot(data, { ...options, fill: "none", stroke: rim, strokeWidth: Number(style.strokeWidth) + 2 })
        : null,
      Plot.dot(data, { ...options, title, ariaLabel: () => kind }),
    ];
  };
  return [
    dots(
      "result",
      { r: markers.length > 150 ? 2.5 : 4, fill, stroke: onMap ? "white" : "var(--card)", strokeWidth: 1 },
      "black",
    ),
    dots("infeasible", { r: 4.5, symbol: "times", stroke: ALERT, strokeWidth: 2.2 }, "white"),
    dots("pending", { r: 5, symbol: "diamond2", fill: PENDING, stroke: "black", strokeWidth: 1 }, "white"),
  ];
}

/** Whether a marker lies within the axes. Results may be outside the bounds. */
export const isInside = (inputs: Input[]) => (marker: Marker) =>
  inputs.every((input, k) => marker.at[k] >= input.min && marker.at[k] <= input.max);
