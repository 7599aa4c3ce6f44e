import type { GetPosteriorRequest } from "#json/analysis";
import { chart, expect, openTab, test } from "./fixtures";

test("every slice of a mixture keeps its total", async ({ page, server }) => {
  const names = ["a", "b", "c", "d"];
  const spec = {
    parameters: names.map((name) => ({ name, continuous: { min: 5, max: 80 } })),
    constraints: [{ coefficients: { a: 1, b: 1, c: 1, d: 1 }, min: 100, max: 100 }],
    responses: [{ name: "y", goal: { threshold: 30 } }],
    seed: "1",
  };
  await server.call("CreateSession", { session_id: "mix", spec });
  await server.run("mix", 8, ({ a, b }) => ({ values: { y: a + b / 10 } }));
  const rows: number[][] = [];
  page.on("request", (request) => {
    if (!request.url().endsWith("GetPosterior")) return;
    const columns = (request.postDataJSON() as GetPosteriorRequest).points?.columns ?? [];
    rows.push(...columns[0].numbers.map((_, i) => columns.map(({ numbers }) => numbers[i])));
  });
  await page.goto("/#/sessions/mix");
  await expect(chart(page, "Mean of y over a and b").locator("[aria-label=link] path").first()).toBeAttached();
  await expect(chart(page, "y along d")).toBeVisible();
  expect(rows.length).toBeGreaterThan(1000);
  const isMixture = (row: number[]) =>
    Math.abs(row.reduce((a, b) => a + b) - 100) < 1e-6 && Math.min(...row) > 5 - 1e-6;
  expect(rows.filter((row) => !isMixture(row))).toEqual([]);

  await page.getByRole("slider", { name: "a" }).press("Home");
  await expect(page.getByRole("slider", { name: "d" })).toHaveAttribute("aria-valuetext", "31.67");
});

test("a wild result is marked at the edge, and leaves the curve readable", async ({ page, server }) => {
  const spec = { parameters: [{ name: "x", continuous: { min: 0, max: 30 } }], responses: [{ name: "y" }], seed: "1" };
  await server.call("CreateSession", { session_id: "wild", spec });
  const results = Array.from({ length: 30 }, (_, x) => ({
    point: { x },
    values: { y: x === 7 ? 1e50 : Math.sin(x / 5) },
  }));
  await server.call("ReportResult", { session_id: "wild", results });
  await page.goto("/#/sessions/wild");
  await expect(chart(page, "y along x")).toContainText("off the scale: 1e50");
  await expect(chart(page, "y along x").getByLabel("result")).toHaveCount(29);

  await openTab(page, "Diagnostics");
  const suspects = page.getByRole("region", { name: "Results worth a second look" });
  await suspects.getByRole("row").filter({ hasText: "1e50" }).getByRole("button").click();
  await page.getByLabel("Leave out of the model").check();
  await page.getByRole("button", { name: "Save correction" }).click();
  await expect(chart(page, "Predicted against measured").locator("[aria-label=dot] > *")).toHaveCount(29);
});

test("vector outputs, open bounds, whole numbers and awkward names", async ({ page, server }) => {
  const session_id = "wave";
  const spec = {
    parameters: [
      { name: "layers", integer: { min: "1", max: "4" } },
      { name: "nozzle", discrete: { values: [1, 0.2, 0.4] } },
      { name: "k", continuous: {}, distribution: { normal: { mean: 5, stddev: 1 } } },
    ],
    responses: [{ name: "head", axis: { name: "seconds", values: [1e-5, 0.5, 2] } }, { name: "constructor" }],
    seed: "1",
  };
  await server.call("CreateSession", { session_id, spec });
  await server.run(session_id, 6, ({ layers, k }) => ({
    series: { head: { values: [k, k + layers, 2 * k] } },
    missing: ["constructor"],
  }));
  await page.goto(`/#/sessions/${session_id}`);
  await expect(chart(page, "head along its axis")).toBeVisible();
  await page.getByRole("slider", { name: "seconds" }).press("Home");
  await expect(chart(page, "Mean of head[1e-05] over k and layers").getByLabel("result")).toHaveCount(6);
  await page.getByRole("slider", { name: "seconds" }).press("End");
  await expect(chart(page, "head[2] along nozzle")).toBeVisible();
  await page.getByLabel("Response").selectOption({ label: "constructor" });
  await expect(page.getByText("No result for constructor yet")).toBeVisible();

  await openTab(page, "Run by hand");
  await page.getByRole("button", { name: "Suggest next" }).click();
  const card = page.getByRole("region", { name: /^Trial / });
  await card.getByLabel("head", { exact: true }).fill("1.5, -, 3");
  await card.getByRole("button", { name: "Save result" }).click();
  await expect(card.getByLabel("head", { exact: true })).toHaveValue("1.5 - 3");
  await card.getByLabel("constructor", { exact: true }).fill("-");
  await card.getByRole("button", { name: "Save result" }).click();
  await expect(card).toHaveCount(0);
  expect((await server.call("ListTrials", { session_id })).trials.at(-1)).toMatchObject({
    state: "COMPLETED",
    series: { head: { values: [1.5, expect.anything(), 3], gaps: [1] } },
    missing: ["head[0.5]", "constructor"],
  });

  await page.getByRole("button", { name: "Edit trial" }).first().click();
  await page.getByRole("dialog").getByLabel("head", { exact: true }).fill("- 2 3");
  await page.getByRole("button", { name: "Save correction" }).click();
  await expect(page.getByRole("dialog")).toHaveCount(0);
  expect((await server.call("ListTrials", { session_id })).trials.at(-1)?.series.head).toMatchObject({
    values: [expect.anything(), 2, 3],
    gaps: [0],
  });
});
