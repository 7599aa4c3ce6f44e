import { readFileSync } from "node:fs";
import { chart, expect, openTab, test } from "./fixtures";

const MARKUP = "<img src=x onerror=alert(1)>";

test("a campaign by hand, from creation to a corrected typo", async ({ page, server }) => {
  await page.goto("/");
  await expect(page.getByText("No sessions yet")).toBeVisible();
  await page.getByRole("link", { name: "New session" }).click();
  await page.getByLabel("Session name").fill("anneal");
  const first = page.getByRole("group", { name: "input 1" });
  await first.getByLabel("Name").fill("kelvin");
  await first.getByLabel("From").fill("300");
  await first.getByLabel("To", { exact: true }).fill("900");
  await first.getByLabel("Step").fill("0.5");
  await page.getByRole("button", { name: "Add input" }).click();
  const second = page.getByRole("group", { name: "input 2" });
  await second.getByLabel("Name").fill("solvent");
  await second.getByLabel("Kind").selectOption({ label: "List of labels" });
  await second.getByLabel("Labels", { exact: true }).fill(`1,4-dioxane, ${MARKUP}`);
  await page.getByRole("group", { name: "response 1" }).getByLabel("Name").fill("hardness");
  await page.getByLabel("Budget").fill("4");
  await page.getByLabel("Seed").fill("0");
  await page.getByRole("button", { name: "Create session" }).click();

  await page.getByLabel("How many").fill("5");
  await page.getByRole("button", { name: "Suggest next" }).click();
  await expect(page.getByRole("status")).toContainText("budget");
  const list = async () => (await server.call("ListTrials", { session_id: "anneal" })).trials;
  const trials = await list();
  const { spec } = await server.call("GetSession", { session_id: "anneal" });
  expect(spec).toMatchObject({
    seed: "0",
    parameters: [{ continuous: { step: 0.5 } }, { categorical: { labels: ["1,4-dioxane", MARKUP] } }],
  });
  const cards = trials.map(({ trial_id }) => page.getByRole("region", { name: `Trial ${trial_id}`, exact: true }));
  const save = async (i: number, text: string) => {
    await cards[i].getByLabel("hardness", { exact: true }).fill(text);
    await cards[i].getByRole("button", { name: "Save result" }).click();
  };
  await expect(cards[0]).toContainText(String(trials[0].point?.kelvin));

  await save(0, "9,5");
  await expect(cards[0].getByRole("alert")).toContainText("hardness is “9,5”");
  await save(0, "950");
  await save(1, "0");
  await cards[2].getByText("I used other settings").click();
  await cards[2].getByLabel("kelvin").fill("512");
  await save(2, "7.25");
  await cards[3].getByText("It gave no result").click();
  await cards[3].getByLabel("What happened").fill(MARKUP);
  await cards[3].getByRole("button", { name: "The setting cannot work" }).click();
  await expect(page.getByText("Nothing is waiting to be run")).toBeVisible();

  const edit = page.getByRole("button", { name: `Edit trial ${trials[0].trial_id}`, exact: true });
  await edit.click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("hardness", { exact: true }).fill("9.50");
  await dialog.getByLabel("Reason").fill("typo");
  await dialog.getByRole("button", { name: "Save correction" }).click();
  await expect(page.getByRole("cell", { name: "9.5", exact: true })).toBeVisible();
  await edit.click();
  await expect(dialog.getByRole("list", { name: "History" })).toContainText(/hardness = 950.*typo.*hardness = 9\.5/);
  await dialog.getByRole("button", { name: "Cancel" }).click();
  expect(await list()).toMatchObject([
    { state: "COMPLETED", values: { hardness: 9.5 }, point: trials[0].point },
    { state: "COMPLETED", values: { hardness: 0 } },
    { state: "COMPLETED", values: { hardness: 7.25 }, point: { kelvin: 512 }, suggested_point: trials[2].point },
    { state: "INFEASIBLE", failure: { reason: MARKUP } },
  ]);

  await openTab(page, "Trials");
  await expect(page.getByRole("row").filter({ hasText: "infeasible" })).toContainText(MARKUP);
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download CSV" }).click();
  expect(readFileSync(await (await download).path(), "utf8")).toMatch(/kelvin.*hardness[^]*7\.25/);

  await openTab(page, "Model");
  await expect(chart(page, "hardness along solvent")).toContainText("<img");
  await expect(page.locator("main img")).toHaveCount(0);
  await openTab(page, "Diagnostics");
  await expect(page.getByRole("region", { name: "Learning curve" })).toBeVisible();
});

test.describe("when a request fails", () => {
  test.use({ expectedError: /Failed to load resource/ });

  test("a refused spec stays in the form, with the server's reason", async ({ page }) => {
    await page.goto("/#/new");
    await page.getByLabel("Session name").fill("upside-down");
    await page.getByLabel("Write the spec as JSON").check();
    const spec = JSON.stringify({
      parameters: [{ name: "x", continuous: { min: 7, max: 3 } }],
      responses: [{ name: "y" }],
    });
    await page.getByLabel("Spec as JSON", { exact: true }).fill(spec);
    await page.getByRole("button", { name: "Create session" }).click();
    await expect(page.getByRole("alert")).toContainText(/7.*3/);
    await expect(page.getByLabel("Spec as JSON", { exact: true })).toHaveValue(spec);
    await page.goto("/#/sessions/upside-down");
    await expect(page.getByText("There is no session “upside-down”")).toBeVisible();
  });

  test("a result whose reply was lost counts once when it is sent again", async ({ page, server }) => {
    const spec = { parameters: [{ name: "x", continuous: { min: 0, max: 1 } }], responses: [{ name: "y" }] };
    await server.call("CreateSession", { session_id: "lossy", spec });
    await page.route("**/ReportResult", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await page.goto("/#/sessions/lossy/run");
    await page.getByText("Add a result that was not suggested").click();
    await page.getByLabel("x", { exact: true }).fill("0.5");
    await page.getByLabel("y", { exact: true }).fill("2");
    await page.getByRole("button", { name: "Add result" }).click();
    await expect(page.getByRole("alert")).toContainText("cannot be reached");
    await page.getByRole("button", { name: "Add result" }).click();
    await expect(page.getByLabel("y", { exact: true })).toHaveValue("");
    expect((await server.call("ListTrials", { session_id: "lossy" })).trials).toHaveLength(1);
  });
});

test.describe("with tokens", () => {
  const token = "correct-horse-battery-staple";
  test.use({ token, expectedError: /401/ });

  test("the page asks for one, and keeps it until told to forget", async ({ page }) => {
    await page.goto("/");
    await page.getByLabel("Token", { exact: true }).fill("not-the-right-token-at-all");
    await page.getByRole("button", { name: "Continue" }).click();
    await expect(page.getByRole("alert")).toContainText("token");
    await page.getByLabel("Token", { exact: true }).fill(token);
    await page.getByRole("button", { name: "Continue" }).click();
    await expect(page.getByText("No sessions yet")).toBeVisible();
    await page.reload();
    await expect(page.getByText("No sessions yet")).toBeVisible();
    await page.getByRole("button", { name: "Forget token" }).click();
    await expect(page.getByText("This server needs a token")).toBeVisible();
  });
});
