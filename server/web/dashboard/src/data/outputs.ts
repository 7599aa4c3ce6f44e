// A session's responses, value by value.
import type { Response } from "#json/space";
import type { Trial } from "#json/trial";

/** A scalar response, or one value of a vector output. */
export interface Output {
  name: string;
  unit: string;
  response: Response;
  /** Its place on the response's axis. */
  position: number;
  /** Its place among all outputs. */
  index: number;
}

/** As the server writes a position in a name: the shortest digits, and exponents as in 1e-05. */
function positionText(at: number) {
  if (at === 0 || (Math.abs(at) >= 1e-4 && Math.abs(at) < 1e16)) return String(at);
  return at.toExponential().replace(/\d+$/, (exponent) => exponent.padStart(2, "0"));
}

export function outputsOf(responses: Response[]): Output[] {
  return responses
    .flatMap((response) => {
      const names = response.axis?.values.map((at) => `${response.name}[${positionText(at)}]`) ?? [response.name];
      return names.map((name, position) => ({ name, unit: response.unit, response, position }));
    })
    .map((output, index) => ({ ...output, index }));
}

/** Looks up a user's name, which may well be "constructor". */
export const own = <T>(map: Record<string, T> | undefined, name: string) =>
  map && Object.hasOwn(map, name) ? map[name] : undefined;

export function measured(trial: Trial, { response, position }: Output): number | undefined {
  if (!response.axis) return own(trial.values, response.name);
  const series = own(trial.series, response.name);
  return series?.gaps.includes(position) ? undefined : series?.values[position];
}

export const isModelled = (trial: Trial, output: Output) => !trial.excluded && measured(trial, output) !== undefined;

/** The values that the user cares to see marked: a threshold and limits. */
export const levelsOf = ({ response: { goal, limits } }: Output) =>
  [goal?.threshold, limits?.min, limits?.max].filter((level) => level !== undefined);

export const isOptimized = ({ goal }: Response) => Boolean(goal?.maximize ?? goal?.minimize);

/** What a session is for, in words. */
export function aimOf(responses: Response[]) {
  const list = (chosen: Response[]) =>
    chosen.length > 3 ? `${chosen.length} responses` : chosen.map(({ name }) => name).join(", ");
  const aims = responses.flatMap(({ name, goal }) => {
    if (goal?.threshold !== undefined) return [`find where ${name} = ${goal.threshold}`];
    return goal?.maximize ? [`maximise ${name}`] : goal?.minimize ? [`minimise ${name}`] : [];
  });
  const [limited, observed] = [responses.filter((r) => r.limits), responses.filter((r) => r.observed)];
  if (limited.length) aims.push(`keep ${list(limited)} within limits`);
  if (observed.length) aims.push(`calibrate against ${list(observed)}`);
  const text = aims.join("; ") || `map ${list(responses)}`;
  return text[0].toUpperCase() + text.slice(1);
}
