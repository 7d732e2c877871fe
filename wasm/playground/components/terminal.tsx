import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { classes, clock } from "../format.js";
import type { Chunk } from "../model.js";
import type { State } from "../state.js";
import { useApp } from "./context.js";
import { TabButton, Toolbar } from "./controls.js";
import { Icon } from "./icon.js";

export function ConsolePane() {
  const { state, t } = useApp();
  const [tab, setTab] = useState<"terminal" | "events">("terminal");
  const commands = state.workspace.steps.filter((step) => "run" in step).length;
  // A command that a button ran must be seen.
  useLayoutEffect(() => {
    setTab("terminal");
  }, [commands, state.opened]);
  return (
    <section class="pane console" aria-label={t.panels.terminal}>
      <Toolbar class="tabs" label={t.panels.terminal}>
        <TabButton current={tab === "terminal"} onClick={() => { setTab("terminal"); }}>
          <Icon name="terminal" />
          {t.panels.terminal}
        </TabButton>
        <TabButton current={tab === "events"} onClick={() => { setTab("events"); }}>
          <Icon name="timer" />
          {t.events}
        </TabButton>
      </Toolbar>
      <Terminal key={state.opened} hidden={tab !== "terminal"} />
      {tab === "events" && <Events />}
    </section>
  );
}

type Entry = Chunk & { command?: boolean };

const clearScreen = "\x1b[H\x1b[2J";
const scrollback = 200_000;

/** Returns the commands and their output since the screen was last cleared, up to a length that the page can lay out. */
function transcript({ workspace: { steps }, outputs, running, cleared: from }: State): Entry[] {
  const all = steps.flatMap((step, i): Entry[] => {
    const isLive = running !== undefined && i === steps.length - 1;
    const chunks = outputs[i]?.chunks ?? [];
    if (i < from && !isLive) return [];
    return "run" in step ? [{ text: step.run, command: true }, ...chunks, ...(step.stop && !isLive ? [{ text: "^C\n" }] : [])] : chunks;
  });
  const shown: Entry[] = [];
  let room = scrollback;
  for (const entry of all.reverse()) {
    const cleared = entry.command ? -1 : entry.text.lastIndexOf(clearScreen);
    const text = (cleared < 0 ? entry.text : entry.text.slice(cleared + clearScreen.length)).slice(-room);
    // A link could otherwise hide what its commands do behind invisible characters.
    shown.push({ ...entry, text: text.replaceAll(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, "\ufffd") });
    room -= text.length;
    if (cleared >= 0 || room <= 0) break;
  }
  return shown.reverse();
}

function Terminal({ hidden }: { hidden: boolean }) {
  const { app, state, t } = useApp();
  const screen = useRef<HTMLDivElement>(null);
  const [candidates, setCandidates] = useState<string[]>([]);
  const entries = useMemo(() => transcript(state), [state.workspace.steps, state.outputs, state.running, state.cleared]);
  const scroll = () => screen.current?.scrollTo(0, screen.current.scrollHeight);
  useLayoutEffect(scroll, [entries.length, entries.at(-1)?.text, state.entered, state.panel, candidates, hidden]);
  return (
    <div
      ref={screen}
      class="terminal scroll"
      hidden={hidden}
      onClick={() => {
        if (getSelection()?.isCollapsed) screen.current?.querySelector("textarea")?.focus({ preventScroll: true });
      }}
    >
      <div role="log" aria-label={t.output}>
        {entries.length === 0 && <p class="welcome">{t.welcome}</p>}
        {entries.map(({ text, command, stderr }, i) => (command ? <pre key={i} class="command">{text}</pre> : <samp key={i} class={classes(stderr && "stderr")}>{text}</samp>))}
      </div>
      {state.running?.waits && (
        <p class="row welcome">
          {t.waitsForClock}
          <button class="button" onClick={() => { app.interrupt(); }}>{t.stop}</button>
        </p>
      )}
      {state.entered.length > 0 && <pre class="command">{state.entered.join("\n")}</pre>}
      {candidates.length > 1 && <p class="candidates-list" role="status">{candidates.join("  ")}</p>}
      <Prompt onCandidates={setCandidates} />
    </div>
  );
}

function Prompt({ onCandidates }: { onCandidates: (candidates: string[]) => void }) {
  const { app, state, t } = useApp();
  /** How far back in the history the line comes from, and what was there before. */
  const recalled = useRef({ back: 0, draft: "" });

  const field = useRef<HTMLTextAreaElement>(null);
  const drafts = useRef(state.drafts.length);
  useLayoutEffect(() => {
    if (state.drafts.length < drafts.current) field.current?.focus(); // as when a real editor exits
    drafts.current = state.drafts.length;
  }, [state.drafts.length]);

  // The state is drawn a moment after it changes, and a key may come sooner, so the field takes the newest.
  useLayoutEffect(() => {
    const input = field.current;
    if (!input) return;
    if (input.value !== app.state.line) input.value = app.state.line;
    input.style.height = "0";
    input.style.height = `${input.scrollHeight}px`;
    if (input === document.activeElement) input.scrollIntoView({ block: "nearest" });
  }, [state.line, state.panel]);
  const put = (input: HTMLTextAreaElement, line: string) => {
    app.set({ line: (input.value = line) });
  };
  const recall = (input: HTMLTextAreaElement, by: number) => {
    const { back, draft } = recalled.current;
    const to = Math.min(state.history.length, Math.max(0, back + by));
    recalled.current = { back: to, draft: back === 0 ? input.value : draft };
    put(input, to === 0 ? recalled.current.draft : (state.history.at(-to) ?? ""));
  };
  const complete = async (input: HTMLTextAreaElement) => {
    const { value, selectionStart } = input;
    const { text, candidates = [] } = await app.complete(value.slice(0, selectionStart));
    if (input.value !== value) return;
    input.setRangeText(text, 0, selectionStart, "end");
    app.set({ line: input.value });
    onCandidates(candidates);
  };

  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }) => {
    const input = event.currentTarget;
    const { value, selectionStart, selectionEnd } = input;
    if (event.isComposing || event.shiftKey || event.altKey || event.metaKey) return;
    const key = (event.ctrlKey ? "^" : "") + event.key;
    const untouched = recalled.current.back > 0 && value === state.history.at(-recalled.current.back) && selectionEnd === value.length;
    if (key === "Enter") {
      if (app.ready()) {
        app.enter(value);
        clear(input);
      }
    } else if (key === "Tab" && value.trim() !== "") void complete(input); // on an empty line, Tab leaves the terminal
    else if (key === "ArrowUp" && (untouched || !value.slice(0, selectionStart).includes("\n"))) recall(input, 1);
    else if (key === "ArrowDown" && !value.slice(selectionEnd).includes("\n")) recall(input, -1);
    else if (key === "^c" && selectionStart === selectionEnd && !getSelection()?.toString()) {
      app.interrupt();
      clear(input);
    } else if (key === "^l") app.set({ cleared: state.workspace.steps.length });
    else return;
    event.preventDefault();
  };
  const clear = (input: HTMLTextAreaElement) => {
    recalled.current = { back: 0, draft: "" };
    onCandidates([]);
    put(input, app.state.line);
  };

  return (
    <label class="prompt">
      <span aria-hidden="true">{state.entered.length > 0 ? ">" : "$"}</span>
      <textarea
        ref={field}
        rows={1}
        aria-label={t.command}
        placeholder={state.entered.length > 0 || state.history.length > 0 ? "" : "kubectl get pods -o wide"}
        autocomplete="off"
        autocapitalize="off"
        autoCorrect="off"
        spellcheck={false}
        enterkeyhint="send"
        onKeyDown={onKeyDown}
        onInput={(event) => { app.set({ line: event.currentTarget.value }); }}
      />
    </label>
  );
}

function Events() {
  const { app, state, t } = useApp();
  const events = state.picture?.events ?? [];
  return (
    <div class="scroll" tabIndex={0} role="group" aria-label={t.events}>
      {events.length === 0 && <p class="empty">{t.noEvents}</p>}
      <ol class="events">
        {events.toReversed().map(({ at, warning, reason, object, pod, message, count }, i) => (
          <li key={i} class={classes(warning && "warn")}>
            <time>{clock(at)}</time>
            <Icon name={warning ? "warning" : "circle"} label={warning ? "Warning" : "Normal"} />
            <p>
              <strong>{reason}</strong> {pod ? <button class="mono" onClick={() => { app.selectPod(pod); }}>{object}</button> : <span class="mono">{object}</span>}{" "}
              <span class="muted" lang="en">{message}{count > 1 && ` (×${count})`}</span>
            </p>
          </li>
        ))}
      </ol>
    </div>
  );
}
