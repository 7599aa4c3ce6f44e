// Between a trial and the text in its form.
import type { Response } from "#json/space";
import type { Result, Trial } from "#json/trial";
import type { Draft } from "./api";
import { measured, outputsOf, own } from "./outputs";
import type { Input } from "./space";
import { parseNumber, splitNumbers } from "./text";

/** What is typed in place of a value that was not measured. */
export const MISSING = "-";

/** Text by input, and by response. */
export interface Entry {
  settings: string[];
  values: string[];
  stddevs: string[];
}

function valueText(trial: Trial, { name }: Response) {
  if (trial.missing.includes(name)) return MISSING;
  const series = own(trial.series, name);
  if (series) return series.values.map((value, i) => (series.gaps.includes(i) ? MISSING : value)).join(" ");
  return String(own(trial.values, name) ?? "");
}

export function entryOf(inputs: Input[], responses: Response[], trial?: Trial): Entry {
  return {
    settings: inputs.map(({ name, labels }) => String(trial?.point?.[name] ?? labels?.[0] ?? "")),
    values: responses.map((response) => (trial ? valueText(trial, response) : "")),
    stddevs: responses.map(({ name }) => String(own(trial?.stddevs, name) ?? "")),
  };
}

function parseSeries(name: string, text: string) {
  const items = splitNumbers(text);
  return {
    values: items.map((item, i) => (item === MISSING ? 0 : parseNumber(`Value ${i + 1} of ${name}`, item))),
    gaps: items.flatMap((item, i) => (item === MISSING ? [i] : [])),
  };
}

/** What `entry` says that `trial` does not. Throws if some text is not a number. */
export function changesOf(inputs: Input[], responses: Response[], entry: Entry, trial?: Trial): Draft<Result> {
  const before = entryOf(inputs, responses, trial);
  const point = inputs.flatMap(({ name, labels }, i) => {
    const text = entry.settings[i];
    return trial && text === before.settings[i] ? [] : [[name, labels ? text : parseNumber(name, text)] as const];
  });
  const changed = (part: "values" | "stddevs") =>
    responses
      .map(({ name, axis }, i) => ({ name, axis, text: entry[part][i].trim() }))
      .filter(({ text }, i) => text !== before[part][i]);
  const given = changed("values").filter(({ text }) => text !== MISSING);
  const byName = <T>(fields: typeof given, parse: (name: string, text: string) => T) =>
    Object.fromEntries(fields.map(({ name, text }) => [name, parse(name, text)]));
  const series = byName(
    given.filter(({ axis }) => axis),
    parseSeries,
  );
  // A gap alone would leave a stored value as it is.
  const withdrawn = outputsOf(responses).filter(
    (o) => trial && measured(trial, o) !== undefined && own(series, o.response.name)?.gaps.includes(o.position),
  );
  return {
    trial_id: trial?.trial_id,
    point: point.length ? Object.fromEntries(point) : undefined,
    values: byName(
      given.filter(({ axis }) => !axis),
      parseNumber,
    ),
    series,
    stddevs: byName(changed("stddevs"), (name, text) => parseNumber(`The error bar of ${name}`, text)),
    missing: [...changed("values").filter(({ text }) => text === MISSING), ...withdrawn].map(({ name }) => name),
  };
}
