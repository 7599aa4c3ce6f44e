// Cuts through the model: predictions along one or two inputs, and the trials near them.
import type { Trial } from "#json/trial";
import { call } from "./api";
import { measured, type Output } from "./outputs";
import { coordinate, fractionOf, isAllowed, mixtures, move, type Setting, type Space, sweep } from "./space";
import { count } from "./text";

/** A prediction. Both are NaN where the constraints rule the setting out. */
export interface Cell {
  setting: Setting;
  mean: number;
  stddev: number;
}

/** The inputs `along` vary, the first fastest, and the others stay at `through`. */
export interface Slice {
  space: Space;
  output: Output;
  through: Setting;
  along: number[];
  grid: number[][];
  cells: Cell[];
}

const [CURVE_POINTS, MAP_POINTS] = [121, 61];
const MOST_CELLS = 20_000;

export function tableOf({ inputs }: Space, settings: Setting[]) {
  return {
    columns: inputs.map(({ name, labels }, i) =>
      labels ? { name, labels: settings.map((s) => labels[s[i]]) } : { name, numbers: settings.map((s) => s[i]) },
    ),
  };
}

/** Predicts one slice for each of `directions`, all in one call. */
export async function loadSlices(
  sessionId: string,
  cut: Pick<Slice, "space" | "output" | "through">,
  directions: number[][],
  signal: AbortSignal,
): Promise<Slice[]> {
  const { space, output, through } = cut;
  const slices = directions.map((along) => {
    const grid = along.map((i) => sweep(space.inputs[i], along.length > 1 ? MAP_POINTS : CURVE_POINTS));
    if (grid.reduce((cells, values) => cells * values.length, 1) > MOST_CELLS) {
      throw new Error(`These inputs make more than ${count(MOST_CELLS)} cells, too many for one map. Choose others.`);
    }
    const nodes = grid.reduce<number[][]>((heads, values) => values.flatMap((v) => heads.map((h) => [...h, v])), [[]]);
    const settings = nodes.map((node) => move(space, through, new Map(along.map((i, k) => [i, node[k]]))));
    return { ...cut, along, grid, cells: settings.map((setting) => ({ setting, mean: NaN, stddev: NaN })) };
  });
  const cells = slices.flatMap((slice) => slice.cells).filter((cell) => isAllowed(space, cell.setting));
  if (cells.length) {
    const points = tableOf(
      space,
      cells.map((cell) => cell.setting),
    );
    const reply = await call("GetPosterior", { session_id: sessionId, points, responses: [output.name] }, signal);
    const [{ mean, stddev }] = reply.responses;
    cells.forEach((cell, i) => Object.assign(cell, { mean: mean[i], stddev: stddev[i] }));
  }
  return slices;
}

/** A trial as seen from a slice. */
export interface Marker {
  trial: Trial;
  kind: "result" | "pending" | "infeasible";
  /** Its place along each of the slice's inputs. */
  at: number[];
  value?: number;
  /** 1 in the slice, falling to 0 far from it. */
  nearness: number;
}

/** More would hide the model, and slow the page. */
export const MOST_MARKERS = 400;

function kindOf(trial: Trial, value?: number): Marker["kind"] | undefined {
  if (trial.excluded) return undefined;
  if (value !== undefined) return "result";
  if (trial.state === "PENDING") return "pending";
  return trial.state === "INFEASIBLE" ? "infeasible" : undefined;
}

/** The trials of each kind that are nearest to a slice, nearest last so that they are drawn on top. */
export function markersOf({ space, output, through, along }: Slice, trials: Trial[]): Marker[] {
  const { inputs } = space;
  const held = inputs.map((_, i) => i).filter((i) => !along.includes(i));
  const mixed = mixtures(space).length > 0;
  const kinds: Record<Marker["kind"], Marker[]> = { result: [], infeasible: [], pending: [] };
  for (const trial of trials) {
    const value = measured(trial, output);
    const kind = kindOf(trial, value);
    if (!kind) continue;
    const at = along.map((i) => coordinate(inputs[i], trial.point));
    const foot = mixed ? move(space, through, new Map(along.map((i, k) => [i, at[k]]))) : through;
    let squares = 0;
    for (const i of held) {
      const [input, own] = [inputs[i], coordinate(inputs[i], trial.point)];
      squares += input.labels ? Number(own !== foot[i]) : (fractionOf(input, own) - fractionOf(input, foot[i])) ** 2;
    }
    kinds[kind].push({ trial, kind, at, value, nearness: 1 / (1 + 25 * squares) });
  }
  return Object.values(kinds).flatMap((markers) => {
    // Sorting numbers finds the cut-off much faster than sorting markers would.
    const least =
      Float64Array.from(markers, (m) => m.nearness)
        .sort()
        .at(-MOST_MARKERS) ?? 0;
    const near = markers.filter((m) => m.nearness >= least);
    return thin(near, MOST_MARKERS).sort((a, b) => a.nearness - b.nearness);
  });
}

/** At most `most` items, evenly spread. */
export const thin = <T>(items: T[], most: number) =>
  items.length <= most
    ? items
    : Array.from({ length: most }, (_, i) => items[Math.round((i * (items.length - 1)) / (most - 1))]);
