import "./styles/index.css";

import { render } from "preact";

import { App } from "./app.js";
import { Page } from "./components/page.js";

const app = new App();
addEventListener("hashchange", () => void app.library.openLink());
void app.start().then(() => {
  document.getElementById("splash")?.remove();
  render(<Page app={app} />, document.body);
});
