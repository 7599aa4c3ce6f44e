// The mean or the uncertainty over two inputs.
import * as Plot from "@observablehq/plot";
import { levelsOf } from "../data/outputs";
import type { Cell, Marker, Slice } from "../data/slice";
import type { Setting } from "../data/space";
import { estimate, settingText } from "../data/text";
import { edgesOf, frame, inputAxis, isInside, markerMarks, marginFor, plot, tip, tickFormat } from "./common";

type Field = "mean" | "stddev";

function surface({ space, along, grid, cells }: Slice, field: Field) {
  const [xs, ys] = along.map((i, k) => edgesOf(space.inputs[i], grid[k]));
  const [width, height] = grid.map((values) => values.length);
  const values = cells.map((cell) => cell[field]);
  if (along.every((i) => !space.inputs[i].levels && !space.inputs[i].whole)) {
    // Without x and y, Plot would space the samples evenly in the data, which is wrong on a log scale.
    const [x, y] = along.map((i) => cells.map((cell) => cell.setting[i]));
    const extent = { x1: xs[0], x2: xs[width], y1: ys[0], y2: ys[height] };
    return Plot.raster(values, { x, y, fill: Plot.identity, width, height, ...extent, clip: true });
  }
  const row = (i: number) => Math.floor(i / width);
  return Plot.rect(values, {
    x1: (_, i) => xs[i % width],
    x2: (_, i) => xs[(i % width) + 1],
    y1: (_, i) => ys[row(i)],
    y2: (_, i) => ys[row(i) + 1],
    fill: Plot.identity,
    shapeRendering: "crispEdges",
    clip: true,
  });
}

/** Where the mean crosses `level`, by marching squares. Plot's contours would also run along the constraints. */
function contour({ along, grid, cells }: Slice, level: number) {
  const width = grid[0].length;
  const segments: number[][] = [];
  for (let i = 0; i + width + 1 < cells.length; i++) {
    if (i % width === width - 1) continue;
    const corners = [cells[i], cells[i + 1], cells[i + width + 1], cells[i + width]];
    if (corners.some((corner) => Number.isNaN(corner.mean))) continue;
    const crossings = corners.flatMap((a, k) => {
      const b = corners[(k + 1) % 4];
      if (a.mean < level === b.mean < level) return [];
      const t = (level - a.mean) / (b.mean - a.mean);
      return along.map((input) => a.setting[input] + t * (b.setting[input] - a.setting[input]));
    });
    while (crossings.length) segments.push(crossings.splice(0, 4));
  }
  const ends = { x1: "0", y1: "1", x2: "2", y2: "3", strokeLinecap: "round" };
  return [
    Plot.link(segments, { ...ends, stroke: "black", strokeWidth: 3.5 }),
    Plot.link(segments, { ...ends, stroke: "white", strokeWidth: 1.5 }),
  ];
}

/** A click calls `pick` with the setting under the pointer. */
export function heatMap(slice: Slice, field: Field, markers: Marker[], width: number, pick: (at: Setting) => void) {
  const { space, output, through, along, cells } = slice;
  const inputs = along.map((i) => space.inputs[i]);
  const allowed = cells.filter((cell) => !Number.isNaN(cell.mean));
  const [x, y] = along.map((i) => (cell: Cell) => cell.setting[i]);
  const title = (cell: Cell) =>
    [
      ...along.map((i) => `${space.inputs[i].name}: ${settingText(space.inputs[i], cell.setting[i])}`),
      `${output.name}: ${estimate(cell.mean, cell.stddev)}`,
    ].join("\n");
  const values = allowed.map((cell) => cell[field]);
  const top = values.reduce((a, b) => Math.max(a, b));
  const height = Math.min(480, Math.max(260, width * 0.72));
  const marginLeft = inputs[1].labels ? 110 : marginFor([inputs[1].min, inputs[1].max]);
  const crosshair = { stroke: "white", strokeOpacity: 0.7, strokeDasharray: "2 3", clip: true };
  const map = plot({
    width,
    height,
    marginLeft,
    ariaLabel: `${field === "mean" ? "Mean" : "Uncertainty"} of ${output.name} over ${inputs[0].name} and ${inputs[1].name}`,
    x: inputAxis(inputs[0], width - 80),
    y: inputAxis(inputs[1], height - 50, true),
    color: {
      type: "linear",
      clamp: true,
      label: null,
      scheme: field === "mean" ? "viridis" : "magma",
      domain: [field === "mean" ? values.reduce((a, b) => Math.min(a, b)) : 0, top],
    },
    marks: [
      Plot.frame({ fill: "var(--ruled-out)" }),
      surface(slice, field),
      inputs.some((input) => input.labels) ? null : levelsOf(output).map((level) => contour(slice, level)),
      Plot.ruleX([through[along[0]]], crosshair),
      Plot.ruleY([through[along[1]]], crosshair),
      frame(),
      markerMarks(markers.filter(isInside(inputs)), { fill: field === "mean" ? "value" : "white", onMap: true }),
      tip(allowed, Plot.pointer({ x, y, title, maxRadius: 200 })),
    ],
  });
  const onPress = () => {
    if (map.value) pick((map.value as Cell).setting);
  };
  map.addEventListener("pointerdown", onPress, { capture: true });
  const legend = map.legend("color", {
    className: "plot",
    width,
    height: 34,
    marginTop: 2,
    marginLeft,
    marginRight: 18,
    ticks: 5,
    tickFormat,
  });
  return legend ? [legend, map] : [map];
}
