import { chart, expect, openTab, test } from "./fixtures";

const session_id = "live";
const parameters = [
  { name: "x", continuous: { min: 0, max: 1 } },
  { name: "mbar", continuous: { min: 1e-4, max: 1, log: true } },
];
const truth = ({ x, mbar }: Record<string, number>) => 100 + 10 * x ** 2 + Math.log10(mbar) / 2;
const measure = (point: Record<string, number>) => ({ values: { y: truth(point) } });

test("follows a campaign that a program runs", async ({ page, server }) => {
  await page.goto("/");
  const spec = { parameters, responses: [{ name: "y" }], strategy: { bheem: {} }, seed: "1" };
  await server.call("CreateSession", { session_id, spec });
  await page.getByRole("link", { name: session_id }).click();
  await expect(page.getByText("No result for y yet")).toBeVisible();

  const map = chart(page, "Mean of y over x and mbar");
  await server.run(session_id, 1, measure);
  await expect(map.getByLabel("result")).toHaveCount(1);
  await server.run(session_id, 15, measure);
  await server.call("SuggestNext", { session_id, count: 2 });
  await expect(map.getByLabel("result")).toHaveCount(16);
  await expect(map.getByLabel("pending")).toHaveCount(2);
  await expect(chart(page, "Uncertainty of y over x and mbar").locator("image")).toBeVisible();

  // The function rises with the pressure, and viridis gets greener as it rises: so must each row, on a log scale too.
  // The picture can lag behind the results.
  await expect(async () => {
    const greens = await map.locator("image").evaluate(async (image: SVGImageElement) => {
      const picture = await createImageBitmap(image);
      const canvas = new OffscreenCanvas(picture.width, picture.height).getContext("2d", { willReadFrequently: true })!;
      canvas.drawImage(picture, 0, 0);
      return [5, 15, 30, 45, 55].map((row) => canvas.getImageData(30, row, 1, 1).data[1]);
    });
    expect(greens.slice(1).map((green, i) => green > greens[i])).toEqual([true, true, true, true]);
  }).toPass();

  // Three quarters across and one quarter up, the map shows the function at x = 0.75 and mbar = 0.001.
  const frame = map.locator("[aria-label=frame]").last();
  const tip = map.locator("[aria-label=tip]");
  await expect(async () => {
    const { x = 0, y = 0, width = 0, height = 0 } = (await frame.boundingBox()) ?? {};
    await page.mouse.move(x + 0.75 * width, y + 0.75 * height, { steps: 2 });
    const text = (await tip.textContent()) ?? "";
    expect(text).toMatch(/x: 0\.75\D+mbar: 0\.001\D/);
    expect(Number(/y: ([\d.]+) ±/.exec(text)?.[1])).toBeCloseTo(truth({ x: 0.75, mbar: 1e-3 }), 0);
    await page.mouse.down();
    await page.mouse.up();
    await expect(page.getByRole("slider", { name: "mbar" })).toHaveAttribute("aria-valuetext", "0.001", {
      timeout: 2000,
    });
  }).toPass();
  await page.getByLabel("Across").selectOption({ label: "mbar" });
  await expect(chart(page, "Mean of y over mbar and x")).toBeVisible();

  await openTab(page, "Diagnostics");
  await expect(chart(page, "Learning curve").locator("circle").first()).toBeVisible();
  await expect(chart(page, "Predicted against measured").locator("[aria-label=dot] > *")).toHaveCount(16);
  await expect(chart(page, "Which inputs matter").locator("[aria-label='y-axis tick label'] text")).toHaveText([
    "x",
    "mbar",
  ]);
  const weights = chart(page, "Exploration weight");
  await expect(weights.locator("circle")).toHaveCount(15); // all but the three opening points
  await expect(weights.locator("[aria-label=area] path")).toBeVisible();
});

test.describe("when the server goes away", () => {
  test.use({ expectedError: /Failed to load resource/ });

  test("it keeps the picture, says so, and catches up", async ({ page, server }) => {
    const spec = { parameters, responses: [{ name: "y", goal: { maximize: {} } }], seed: "1" };
    await server.call("CreateSession", { session_id, spec });
    await server.run(session_id, 6, measure);
    await page.goto(`/#/sessions/${session_id}`);
    const results = chart(page, "y along x").getByLabel("result");
    await expect(results).toHaveCount(6);
    await expect(page.getByRole("region", { name: "Best y" })).toContainText("±");

    await server.kill();
    await expect(page.getByText("Offline")).toBeVisible();
    await expect(results).toHaveCount(6);
    await server.start();
    await server.run(session_id, 1, measure);
    await expect(results).toHaveCount(7);
    await expect(page.getByRole("alert")).toHaveCount(0);
  });
});
