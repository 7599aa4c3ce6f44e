// Between the text in the form for a new session and its spec.
import type { SessionSpec } from "#json/session";
import type { Parameter, Response } from "#json/space";
import type { Draft } from "./api";
import { parseNumber, parseOptional, splitNumbers } from "./text";

export const blankInput = { name: "", unit: "", kind: "continuous", min: "", max: "", step: "", list: "", log: false };
export const blankResponse = { name: "", unit: "", goal: "map", threshold: "", targetError: "", min: "", max: "" };
export const blankRule = { weights: {} as Record<number, string | undefined>, min: "", max: "" };

/** A row of the form. Its key outlives the removal of other rows. */
export type Row<T> = T & { key: number };

export interface SpecDraft {
  inputs: Row<typeof blankInput>[];
  responses: Row<typeof blankResponse>[];
  /** Weights are by the input's key. */
  rules: Row<typeof blankRule>[];
  strategy: string;
  budget: string;
  seed: string;
}

/** 64-bit integers travel as text, which keeps every digit. */
function parseWhole(field: string, text: string) {
  if (/^(-?\d+)?$/.test(text.trim())) return text.trim() || undefined;
  throw new Error(`${field} is “${text}”, but must be a whole number.`);
}

function parameterOf(row: typeof blankInput): Draft<Parameter> {
  const { kind, list, log } = row;
  const [name, unit] = [row.name.trim(), row.unit.trim()];
  const range = <T>(parse: (field: string, text: string) => T) => ({
    min: parse(`The least ${name}`, row.min),
    max: parse(`The greatest ${name}`, row.max),
    step: parse(`The step of ${name}`, row.step),
    log,
  });
  if (kind === "continuous") return { name, unit, continuous: range(parseOptional) };
  if (kind === "integer") return { name, unit, integer: range(parseWhole) };
  if (kind === "categorical")
    return { name, unit, categorical: { labels: list.split(/,(?!\d)/).map((l) => l.trim()) } };
  const values = splitNumbers(list).map((text) => parseNumber(`A value of ${name}`, text));
  return { name, unit, discrete: { values, log } };
}

function responseOf(row: typeof blankResponse): Draft<Response> {
  const name = row.name.trim();
  const min = parseOptional(`The lower limit of ${name}`, row.min);
  const max = parseOptional(`The upper limit of ${name}`, row.max);
  const target = row.goal === "threshold" ? parseNumber(`The threshold of ${name}`, row.threshold) : {};
  return {
    name,
    unit: row.unit.trim(),
    goal: row.goal === "map" ? undefined : { [row.goal]: target },
    target_error: row.goal === "map" ? parseOptional(`The target error of ${name}`, row.targetError) : undefined,
    limits: (min ?? max) === undefined ? undefined : { min, max },
  };
}

/** Throws if some text is not a number. The server judges the rest. */
export function specOf({ inputs, responses, rules, strategy, budget, seed }: SpecDraft): Draft<SessionSpec> {
  const constraints = rules.map(({ weights, min, max }) => ({
    coefficients: Object.fromEntries(
      inputs.flatMap(({ key, name, kind }) => {
        const weight = kind !== "categorical" && parseOptional(`The coefficient of ${name}`, weights[key] ?? "");
        return weight ? [[name.trim(), weight]] : [];
      }),
    ),
    min: parseOptional("A constraint's least sum", min),
    max: parseOptional("A constraint's greatest sum", max),
  }));
  return {
    parameters: inputs.map(parameterOf),
    responses: responses.map(responseOf),
    constraints,
    strategy: strategy === "bheem" ? { bheem: {} } : {},
    budget: parseWhole("The budget", budget),
    seed: parseWhole("The seed", seed),
  };
}
