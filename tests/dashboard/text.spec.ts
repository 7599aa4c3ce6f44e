import { expect, test } from "@playwright/test";
import { estimate, parseNumber, reading, splitNumbers } from "../../server/web/dashboard/src/data/text";

test("only a whole, finite number is read as one", () => {
  expect(["9.50", " -3 ", ".5", "1E-3"].map((text) => parseNumber("y", text))).toEqual([9.5, -3, 0.5, 0.001]);
  for (const text of ["", "9,5", "9.5 mg", "0x10", "NaN", "Infinity", "1e999"]) {
    expect(() => parseNumber("y", text), text).toThrow("must be a number");
  }
});

test("a list with decimal commas is not read as twice as many numbers", () => {
  for (const text of ["1,2,3", "1, 2, 3", "1\t2\n3", "1;2; 3"]) expect(splitNumbers(text)).toEqual(["1", "2", "3"]);
  expect(splitNumbers("1,5 2,5")).toEqual(["1,5", "2,5"]);
});

test("numbers keep the digits that matter", () => {
  expect([61.25, 1000000.25, 2.5e-19, 0.1 + 0.2].map((v) => reading(v))).toEqual([
    "61.25",
    "1000000.25",
    "2.5e-19",
    "0.3",
  ]);
  expect(estimate(1000001.23456, 0.021)).toBe("1000001.235 ± 0.021");
  expect(estimate(0, 0)).toBe("0 ± 0");
});
