import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

function onPath(...names) {
  return names.flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name))).find((path) => existsSync(path));
}

/** Returns the path of the Firefox that FIREFOX names, or else the first on PATH. */
export const firefoxPath = () => process.env.FIREFOX ?? onPath("firefox-esr", "firefox") ?? "firefox-esr";

/** Returns Playwright's launch options for the browser that CHROMIUM names, or else the first on PATH. */
export function launchOptions() {
  const executablePath = process.env.CHROMIUM ?? onPath("chromium", "chromium-browser", "google-chrome");
  if (!executablePath) throw new Error("No Chromium on PATH. Install it, or set CHROMIUM to its path.");
  return { executablePath, args: ["--disable-gpu", "--disable-quic"] };
}
