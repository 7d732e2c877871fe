import { defineConfig } from "@playwright/test";

import { launchOptions } from "./scripts/browsers.js";

export default defineConfig({
  testDir: "test/browser",
  workers: 2,
  forbidOnly: true,
  reporter: "list",
  // Generous, since speed is the benchmark's business.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: { launchOptions: launchOptions(), reducedMotion: "reduce", viewport: { width: 1440, height: 900 }, locale: "en", actionTimeout: 60_000 },
});
