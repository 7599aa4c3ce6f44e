// A session's inputs as axes to draw along. A label is its index, so every value is a number.
import type { Constraint, Parameter } from "#json/space";
import type { Trial } from "#json/trial";

export interface Input {
  name: string;
  unit: string;
  min: number;
  max: number;
  log: boolean;
  whole: boolean;
  labels?: string[];
  /** Every value that it takes, if they are listed or few. */
  levels?: number[];
}

/** `min <= weights · setting <= max`. */
export interface Rule {
  weights: number[];
  min: number;
  max: number;
}

export interface Space {
  inputs: Input[];
  rules: Rule[];
}

/** One number for each input. */
export type Setting = number[];
export type Point = Trial["point"];

const FEW_LEVELS = 16;

/** A distribution may leave a bound open. The trials then show how far the input reaches. */
function reach(name: string, trials: Trial[]) {
  let [min, max] = [Infinity, -Infinity];
  for (const { point } of trials) {
    min = Math.min(min, Number(point?.[name]));
    max = Math.max(max, Number(point?.[name]));
  }
  if (min < max) return { min, max };
  const middle = trials.length ? min : 0;
  const margin = Math.abs(middle) / 2 || 1;
  return { min: middle - margin, max: middle + margin };
}

function inputOf(parameter: Parameter, trials: Trial[]): Input {
  const { name, unit, continuous, integer, discrete, categorical } = parameter;
  const range = continuous ?? integer;
  const base = { name, unit, log: (range ?? discrete)?.log ?? false, whole: Boolean(integer) };
  if (!range) {
    const levels = categorical?.labels.map((_, i) => i) ?? [...(discrete?.values ?? [])].sort((a, b) => a - b);
    return { ...base, min: levels[0], max: levels[levels.length - 1], levels, labels: categorical?.labels };
  }
  const min = Number(range.min ?? reach(name, trials).min);
  const max = Number(range.max ?? reach(name, trials).max);
  const step = Number(range.step ?? (integer ? 1 : 0));
  const count = min === max ? 1 : Math.floor((max - min) / step + 1e-9) + 1;
  const zero = range.or_zero && !range.log && min > 0 ? [0] : [];
  const level = (_: unknown, i: number) => Number((min + i * step).toPrecision(15));
  const levels = count <= FEW_LEVELS ? [...zero, ...Array.from({ length: count }, level)] : undefined;
  return { ...base, min: zero[0] ?? min, max, levels };
}

export function spaceOf(parameters: Parameter[], constraints: Constraint[], trials: Trial[]): Space {
  return {
    inputs: parameters.map((parameter) => inputOf(parameter, trials)),
    rules: constraints.map(({ coefficients, min = -Infinity, max = Infinity }) => {
      const byName = new Map(Object.entries(coefficients));
      return { weights: parameters.map(({ name }) => byName.get(name) ?? 0), min, max };
    }),
  };
}

/** Where a value lies between the bounds, from 0 to 1. */
export function fractionOf({ min, max, log }: Input, value: number) {
  if (min === max) return 0.5;
  if (!log) return (value - min) / (max - min);
  return value > 0 ? Math.log(value / min) / Math.log(max / min) : 0;
}

export const valueAt = ({ min, max, log }: Input, fraction: number) =>
  log ? min * (max / min) ** fraction : min + (max - min) * fraction;

/** The value that the input can take nearest to a fraction of its range. */
export function nearest(input: Input, fraction: number) {
  const miss = (level: number) => Math.abs(fractionOf(input, level) - fraction);
  if (input.levels) return input.levels.reduce((best, level) => (miss(level) < miss(best) ? level : best));
  const value = Math.min(input.max, valueAt(input, fraction));
  return input.whole ? Math.round(value) : value;
}

/** The input's levels, or `count` values from one bound to the other. */
export const sweep = (input: Input, count: number) =>
  input.levels ?? Array.from({ length: count }, (_, i) => nearest(input, i / (count - 1)));

export const coordinate = ({ name, labels }: Input, point: Point) =>
  labels ? labels.indexOf(String(point?.[name])) : Number(point?.[name]);

export const settingOf = (space: Space, point: Point): Setting => space.inputs.map((input) => coordinate(input, point));

const total = ({ weights }: Rule, setting: Setting) => weights.reduce((sum, w, i) => sum + w * setting[i], 0);

export const mixtures = (space: Space) => space.rules.filter((rule) => rule.min === rule.max);

/**
 * Sets some inputs. In a mixture the other ingredients make up the difference, each keeping its share of what lies
 * above their lower bounds.
 */
export function move(space: Space, from: Setting, changes: Map<number, number>): Setting {
  let setting = from.map((value, i) => changes.get(i) ?? value);
  for (const rule of mixtures(space)) {
    const free = (i: number) => rule.weights[i] !== 0 && !changes.has(i);
    const floor = setting.map((value, i) => (free(i) ? space.inputs[i].min : value));
    let shares = setting.map((value, i) => value - floor[i]);
    if (total(rule, shares) === 0) shares = space.inputs.map(({ min, max }, i) => (free(i) ? max - min : 0));
    const scale = (rule.min - total(rule, floor)) / total(rule, shares);
    if (Number.isFinite(scale)) setting = floor.map((value, i) => value + scale * shares[i]);
  }
  return setting;
}

/** Whether a setting keeps the constraints, with a mixture's ingredients in their bounds. */
export function isAllowed({ inputs, rules }: Space, setting: Setting) {
  return rules.every((rule) => {
    const sum = total(rule, setting);
    const slack = 1e-9 * rule.weights.reduce((size, w, i) => size + Math.abs(w * setting[i]), 0);
    const inBounds = (weight: number, i: number) =>
      weight === 0 || Math.abs(fractionOf(inputs[i], setting[i]) - 0.5) <= 0.5 + 1e-9;
    const positive = (input: Input, i: number) => !input.log || rule.weights[i] === 0 || setting[i] > 0;
    const mixed = rule.min !== rule.max || (rule.weights.every(inBounds) && inputs.every(positive));
    return sum >= rule.min - slack && sum <= rule.max + slack && mixed;
  });
}

/** The middle of the space or, where the constraints rule that out, the first trial that keeps them. */
export function centre(space: Space, trials: Trial[]): Setting {
  const middle = space.inputs.map((input) => nearest(input, input.labels ? 0 : 0.5));
  const balanced = move(space, middle, new Map());
  if (isAllowed(space, balanced)) return balanced;
  const trial = trials.find(({ point }) => isAllowed(space, settingOf(space, point)));
  return trial ? settingOf(space, trial.point) : balanced;
}
