import { execSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

export default defineConfig({
  workers: 1,
  reporter: "list",
  outputDir: "../../build/tests/dashboard/results",
  timeout: 300_000,
  expect: { timeout: 90_000 },
  use: {
    viewport: { width: 1360, height: 900 },
    actionTimeout: 90_000,
    screenshot: "only-on-failure",
    launchOptions: { executablePath: process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim() },
  },
});
