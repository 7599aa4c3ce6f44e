// Numbers to text and back.
import type { Input } from "./space";

/** `digits` significant digits at most, with an exponent only where it is shorter to read. */
export function short(value: number, digits = 4) {
  const rounded = Number(value.toPrecision(Math.min(17, Math.max(1, digits))));
  const size = Math.abs(rounded);
  return size !== 0 && (size < 1e-3 || size >= 1e7) ? rounded.toExponential().replace("e+", "e") : String(rounded);
}

const magnitude = (value: number) => Math.floor(Math.log10(Math.abs(value)));

/** Rounded to the decimal place in which `resolution` starts. */
export const resolved = (value: number, resolution: number) =>
  short(value, resolution > 0 ? magnitude(value) - magnitude(resolution) + 1 : 6);

/** A number as it was typed, but a computed one without its tail. */
export const reading = (value: number, resolution = Math.abs(value) / 1e4) =>
  Number(value.toPrecision(10)) === value ? short(value, 10) : resolved(value, resolution);

export const estimate = (mean: number, stddev: number) => `${resolved(mean, stddev / 10)} ± ${short(stddev, 2)}`;

export const settingText = ({ labels, log, min, max }: Input, value: number) =>
  labels ? labels[value] : reading(value, (log ? value : max - min) / 1e3);

export const titleOf = ({ name, unit }: { name: string; unit: string }) => (unit ? `${name} (${unit})` : name);

export const count = (value: number | string) => Number(value).toLocaleString("en");

export const percent = (share: number) => `${Math.round(100 * share)}%`;

export const dateTime = (time?: string) =>
  time ? new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }) : "";

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Throws unless all of `text` is a finite number: "9,5" must never become 9 or 95. */
export function parseNumber(field: string, text: string) {
  const value = Number(text);
  if (/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text.trim()) && Number.isFinite(value)) return value;
  throw new Error(`${field} is “${text}”, but must be a number such as 9.5 or 1e-3.`);
}

export const parseOptional = (field: string, text: string) => (text.trim() ? parseNumber(field, text) : undefined);

/** Splits at spaces and semicolons, and at commas if there is neither or a space follows: "1,5 2,5" is not four. */
export const splitNumbers = (text: string) => text.trim().split(/[\s;]/.test(text.trim()) ? /[,;]?\s+|;/ : ",");
