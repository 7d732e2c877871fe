import { readFileSync } from "node:fs";

import { expect, linkTo, node, Playground, test } from "./playground.js";

/** WALKS=200 makes the full round. */
const walks = Number(process.env.WALKS ?? 2);
const actionsInAWalk = 30;

function dice(seed: number): (sides: number) => number {
  let state = seed * 7919 + 1;
  return (sides) => (state = (state * 48271) % 2147483647) % sides;
}

/** Returns all the text that a person can get back out of the workspaces. */
async function everything(p: Playground): Promise<string> {
  const { page } = p;
  await p.button("Workspaces").click();
  await expect(page.locator(".workspaces li").first()).toBeVisible();
  const keys = await page.locator(".workspaces li").evaluateAll((items) => items.map((item) => item.dataset.lineage));
  await p.button("Close").click();
  let all = "";
  for (const [i, lineage] of keys.entries()) {
    await p.button("Workspaces").click();
    await expect(page.locator(".workspaces li").first()).toBeVisible();
    // Opening one puts it first, so of those that come from one another the last is taken each time.
    const choice = page.locator(`.workspaces li[data-lineage="${lineage ?? ""}"] .choice`).last();
    if ((await choice.count()) === 0) { // it had nothing of a person's own, and went when it was left
      await p.button("Close").click();
      continue;
    }
    await choice.click();
    await p.button("Workspaces").click();
    await expect(page.locator(`.workspaces li[data-lineage="${lineage ?? ""}"] [aria-current=true]`)).toBeVisible();
    await p.button("Close").click();
    all += await p.prompt.inputValue();
    await expect(async () => {
      await p.button("Redo").evaluateAll((buttons) => { for (const button of buttons) (button as HTMLElement).click(); });
      await expect(p.button("Redo")).toHaveCount(0, { timeout: 300 });
    }).toPass({ intervals: [0] });
    await p.prompt.fill(`seen ${i}`);
    all += readFileSync(await p.download("The workspace"), "utf8");
  }
  return all;
}

test.describe.configure({ mode: "parallel" });

for (let seed = 1; seed <= walks; seed++) {
  test(`walk ${seed} loses nothing that was typed`, async ({ playground: first, context }) => {
    const roll = dice(seed);
    const typed: string[] = [];
    const log: string[] = [];
    const word = () => {
      typed.push(`w${typed.length}x`);
      return typed.at(-1) ?? "";
    };
    const tabs = [first];
    let p = first;
    await p.open();

    // No action waits for its effect, so that the next meets it half done.
    const actions: Record<string, () => Promise<unknown>> = {
      "type in the editor": async () => {
        await p.tab("cluster.yaml").click();
        await p.append(`\n# ${word()}`);
      },
      "type in any sheet": async () => {
        await p.page.locator(".editor .tab").last().click();
        await p.append(`\n# ${word()}\n`);
      },
      "run a command": () => enter(`echo ${word()}`),
      "open vi": () => enter(`vi ${word()}.txt`),
      "save a draft": () => p.button("Save").evaluateAll((buttons) => { (buttons[0] as HTMLElement | undefined)?.click(); }),
      "start a line": async () => {
        await p.prompt.pressSequentially(" echo ");
        await p.page.keyboard.insertText(`${word()};`); // in one piece, since an editor that opens meanwhile takes the keys that follow
      },
      "open an example": () => p.choose("Examples", ["A node goes silent", "Three empty nodes", "A preference"][roll(3)] ?? ""),
      "open a link": async () => {
        await p.page.evaluate((fragment) => (location.hash = fragment), linkTo({ manifest: node(word()) }));
        await expect(p.page).toHaveURL(p.url);
      },
      "drop a file": async () => {
        const text = `# ${word()}`;
        await p.drop({ "app.yaml": text });
        await expect(p.editor).toContainText(text); // until it is read, it is only on the disk
      },
      undo: () => p.button("Undo").click({ force: true }),
      reset: () => p.button("Reset").click({ force: true }),
      play: () => p.button(/^(Play|Pause)$/).click(),
      reload: () => p.page.reload(),
      "change tabs": async () => {
        if (tabs.length === 1) tabs.push(await newTab());
        p = tabs.find((tab) => tab !== p) ?? p;
        await p.page.bringToFront();
      },
      "close the other tab": async () => {
        for (const tab of tabs.splice(0, tabs.length, p)) if (tab !== p) await tab.page.close({ runBeforeUnload: true });
      },
    };
    const enter = async (command: string) => {
      await p.prompt.focus();
      await p.page.keyboard.press("ControlOrMeta+End");
      await p.page.keyboard.insertText(` ${command}`);
      await p.page.keyboard.press("Enter");
    };
    const newTab = async () => {
      const tab = new Playground(await context.newPage(), first.url, first.faults);
      await tab.page.goto(first.url);
      return tab;
    };
    const names = Object.keys(actions);
    for (let i = 0; i < actionsInAWalk; i++) {
      const name = names[roll(names.length)] ?? "";
      log.push(`${name} (${typed.length})`);
      await actions[name]?.();
    }
    for (const tab of tabs) await tab.page.goto("about:blank");
    await p.open();
    const all = await everything(p);
    expect(typed.filter((word) => !all.includes(word)), log.join("\n")).toEqual([]);
  });
}
