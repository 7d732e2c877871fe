import { readFileSync } from "node:fs";
import { deflateSync } from "node:zlib";

import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Locator, type Page } from "@playwright/test";

import { serve } from "../../scripts/serve.js";

export const linkTo = (workspace: object) => `#v1.${deflateSync(JSON.stringify({ podfit: 1, ...workspace })).toString("base64url")}`;

export const fixture = (name: string) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url), "utf8").trim();

/** Manifests, each on one line. `more` is YAML. */
export const node = (name: string, more = "", labels = "") =>
  `---\n{apiVersion: v1, kind: Node, metadata: {name: ${name}, labels: {kubernetes.io/hostname: ${name}, ${labels}}}, status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}}, ${more}}\n`;
export const asks = (cpu: number | string) => `containers: [{name: main, image: app, resources: {requests: {cpu: ${cpu}}}}]`;
export const pod = (name: string, spec = asks(1)) => `---\n{apiVersion: v1, kind: Pod, metadata: {name: ${name}}, spec: {${spec}}}\n`;
export const deployment = (name: string, replicas: number, spec = asks(1), namespace = "default") =>
  `---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: ${name}, namespace: ${namespace}}, spec: {replicas: ${replicas}, selector: {matchLabels: {app: ${name}}}, template: {metadata: {labels: {app: ${name}}}, spec: {${spec}}}}}\n`;

/** What kubectl get -o json prints. */
export const dump = (kind: string, ...items: { metadata: object; spec?: object; status?: object }[]) =>
  JSON.stringify({ apiVersion: "v1", kind: "List", items: items.map((item, i) => ({ apiVersion: "v1", kind, ...item, metadata: { uid: `${kind}-${i}`, creationTimestamp: "2025-01-01T00:00:00Z", ...item.metadata } })) });

/** The page, in the words of its user. */
export class Playground {
  #finished = 0;
  readonly cluster: Locator;
  readonly decision: Locator;
  readonly editor: Locator;
  readonly markedLine: Locator;
  readonly output: Locator;
  readonly prompt: Locator;
  readonly notice: Locator;
  readonly clock: Locator;

  /** `faults` gets what the browser reports as wrong. Every test ends by finding it empty. */
  constructor(readonly page: Page, readonly url: string, readonly faults: string[] = []) {
    this.cluster = page.getByRole("region", { name: "Cluster" });
    this.decision = page.locator(".decision");
    this.editor = page.locator(".cm-content");
    this.markedLine = page.locator(".cm-marked");
    this.output = page.getByRole("log");
    this.prompt = page.locator(".prompt textarea");
    this.notice = page.locator(".notices");
    this.clock = page.getByRole("timer", { name: "Time elapsed" });
    page.on("console", (message) => {
      if (message.type() === "error") this.faults.push(message.text());
    });
    page.on("pageerror", (error) => this.faults.push(error.message));
    page.context().on("request", (request) => {
      if (!request.url().replace(/^blob:/, "").startsWith(new URL(url).origin)) this.faults.push(`outside request: ${request.url()}`);
    });
  }

  async open(fragment = ""): Promise<void> {
    await this.page.goto(this.url + fragment);
    await expect(this.page.locator(".summary")).toBeAttached();
  }

  button(name: string | RegExp): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  async choose(menu: string, title: string): Promise<void> {
    await this.button(menu).click();
    await this.page.getByRole("dialog").locator(".choice", { has: this.page.locator("strong", { hasText: title }) }).first().click();
  }

  node(name: string): Locator {
    return this.cluster.getByRole("group", { name, exact: true });
  }

  /** The pods whose description matches, on a node or else in the Pending tray. */
  pods(description: RegExp, node?: string): Locator {
    return (node ? this.node(node) : this.page.locator(".tray")).getByRole("button", { name: description });
  }

  async type(command: string): Promise<void> {
    await this.prompt.fill(command);
    await this.prompt.press("Enter");
  }

  async paste(into: Locator, text: string): Promise<void> {
    await this.page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await into.press("ControlOrMeta+v");
  }

  /** Types over the first line of the editor that has a text, less its indentation. */
  async retype(line: string, text: string): Promise<void> {
    await this.editor.locator(".cm-line", { hasText: line }).first().click();
    await this.page.keyboard.press("End");
    await this.page.keyboard.press("Shift+Home");
    await this.page.keyboard.insertText(text);
  }

  async openFile(name: string, content: string | Buffer): Promise<void> {
    await this.page.setInputFiles("input[type=file]", { name, mimeType: "text/plain", buffer: Buffer.from(content) });
  }

  /** Drops files on the page, by name. */
  async drop(files: Record<string, string>): Promise<void> {
    const dataTransfer = await this.page.evaluateHandle((files) => {
      const transfer = new DataTransfer();
      for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
      return transfer;
    }, files);
    await this.page.dispatchEvent("main", "drop", { dataTransfer });
  }

  /** Opens the page on a link to a workspace. */
  async openWith(workspace: object): Promise<void> {
    await this.open(linkTo(workspace));
  }

  /** Adds text at the end of the editor's sheet. */
  async append(text: string): Promise<void> {
    await this.editor.focus();
    await this.page.keyboard.press("ControlOrMeta+End");
    await this.paste(this.editor, text);
  }

  /** Runs a command, and waits for it to have finished. */
  async finish(command: string): Promise<void> {
    const number = ++this.#finished;
    await this.type(`${command}; echo done-$((${number}))`);
    await expect(this.output).toContainText(`done-${number}`);
  }

  tab(name: string | RegExp): Locator {
    return this.page.locator(".tabs").getByRole("button", { name });
  }

  /** A second tab of the same browser. */
  async another(): Promise<Playground> {
    const other = new Playground(await this.page.context().newPage(), this.url, this.faults);
    await other.open();
    return other;
  }

  async download(title: string): Promise<string> {
    const download = this.page.waitForEvent("download");
    await this.choose("Download", title);
    return (await download).path();
  }

  async expectAccessible(): Promise<void> {
    const { violations } = await new AxeBuilder({ page: this.page }).analyze();
    expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary ?? ""}`))).toEqual([]);
  }
}

export const test = base.extend<{ playground: Playground }>({
  async playground({ page, context }, use) {
    const server = await serve(0, "/some/sub/path/");
    await context.grantPermissions(["clipboard-read", "clipboard-write"]);
    const playground = new Playground(page, server.url);
    await use(playground);
    server.close();
    expect(playground.faults).toEqual([]);
  },
});

export { expect };
