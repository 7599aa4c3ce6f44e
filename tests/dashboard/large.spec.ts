// With RESULTS=100000 this is the dashboard's benchmark: it prints how long each step took.
import type { ListTrialsResponse } from "#json/trial";
import { chart, expect, openTab, test } from "./fixtures";

const size = Number(process.env.RESULTS ?? 6000);
const session_id = "large";

async function timed(step: string, work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  console.log(`${step}: ${((performance.now() - start) / 1000).toFixed(2)} s`);
}

function result(i: number) {
  const [a, b, c] = [Math.SQRT2, Math.PI, Math.E].map((step) => (i * step) % 1);
  return {
    point: { a, b, c },
    values: { y: Math.sin(5 * a) + b * c + Math.sin(i * i) / 20 },
    metadata: { well: `W${i}.` },
  };
}

test("a large campaign is fetched once, and drawn in part", async ({ page, server }) => {
  const parameters = ["a", "b", "c"].map((name) => ({ name, continuous: { min: 0, max: 1 } }));
  await server.call("CreateSession", { session_id, spec: { parameters, responses: [{ name: "y" }], seed: "1" } });
  await server.call("ReportResult", { session_id, results: Array.from({ length: size }, (_, i) => result(i)) });
  const newest = page.getByRole("row").nth(1);

  await timed("all trials loaded", async () => {
    await page.goto(`/#/sessions/${session_id}/trials`);
    await expect(newest).toContainText(`W${size - 1}.`);
  });
  await expect(page.getByRole("row")).toHaveCount(51);
  await timed("a new result shown", async () => {
    const update = page.waitForResponse("**/ListTrials");
    await server.call("ReportResult", { session_id, results: [result(size)] });
    expect(((await (await update).json()) as ListTrialsResponse).trials).toHaveLength(1);
    await expect(newest).toContainText(`W${size}.`);
  });
  await timed("search", async () => {
    await page.getByLabel("Search").fill("W17.");
    await expect(page.getByRole("row")).toHaveCount(2);
  });
  await timed("first model, with its fit", async () => {
    await openTab(page, "Model");
    await expect(chart(page, "Mean of y over a and b").getByLabel("result")).toHaveCount(400);
  });
  await timed("another slice", async () => {
    await page.getByLabel("Up").selectOption({ label: "c" });
    await chart(page, "Mean of y over a and c").waitFor();
  });
});
