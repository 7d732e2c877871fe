import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import type { App } from "../app.js";
import { dropped } from "../files.js";
import { strings } from "../i18n.js";
import type { Panel, Side, State } from "../state.js";
import { Tour } from "./breaker.js";
import { ClockBar } from "./clock.js";
import { ClusterPane } from "./cluster.js";
import { StateContext, ToolsContext, useApp } from "./context.js";
import { type Edge, IconButton, Splitter, TabButton, Toolbar } from "./controls.js";
import { DecisionPane } from "./decision.js";
import { EditorPane } from "./editor.js";
import { FindingsPane } from "./findings.js";
import { Header } from "./header.js";
import { Icon, type IconName } from "./icon.js";
import { LessonPane } from "./lesson.js";
import { RulesPane } from "./rules.js";
import { ConsolePane } from "./terminal.js";

export function Page({ app }: { app: App }) {
  const [state, setState] = useState(app.state);
  useLayoutEffect(
    () =>
      app.subscribe(() => {
        setState(app.state);
      }),
    [app],
  );
  useEffect(() => {
    document.documentElement.lang = state.language;
  }, [state.language]);
  const tools = useMemo(() => ({ app, t: strings[state.language] }), [app, state.language]);
  return (
    <ToolsContext.Provider value={tools}>
      <StateContext.Provider value={state}>
        <Layout />
      </StateContext.Provider>
    </ToolsContext.Provider>
  );
}

function Layout() {
  const { app, state, t } = useApp();
  const [sizes, setSizes] = useState({ left: 26, right: 27, bottom: 27 });
  const resize = (side: Edge, size: number) => {
    setSizes({ ...sizes, [side]: size });
  };
  const dragging = useFileDrop(app);
  useFocusKeeper();
  return (
    <div class="page" data-panel={state.panel} onClickCapture={ignoreSecondClick}>
      <Header />
      {!state.saving && (
        <div class="callout bad banner" role="alert">
          <Icon name="warning" />
          <span>{t.notSaving}</span>
          <button class="button" onClick={() => { app.downloadWorkspace(); }}>{t.downloadIt}</button>
        </div>
      )}
      <main style={{ "--left": `${sizes.left}vw`, "--right": `${sizes.right}vw`, "--bottom": `${sizes.bottom}vh` }}>
        <EditorPane />
        <Splitter side="left" size={sizes.left} onResize={resize} />
        <ClockBar />
        <ClusterPane />
        <Splitter side="bottom" size={sizes.bottom} onResize={resize} />
        <ConsolePane />
        <Splitter side="right" size={sizes.right} onResize={resize} />
        <SidePane />
      </main>
      <PanelBar />
      <NoticeBar />
      {dragging && <div class="drop-zone">{t.dropHere}</div>}
    </div>
  );
}

/** A double click is one step, but for the buttons that are there to be pressed again and again. */
function ignoreSecondClick(event: MouseEvent): void {
  const button = event.target instanceof Element && event.target.closest("button");
  if (event.detail < 2 || !button || button.matches(".repeats")) return;
  event.stopPropagation();
  event.preventDefault();
}

/** When what has the focus goes away or is hidden, the pane that it was in gets it, or else the one on show. */
function useFocusKeeper(): void {
  const last = useRef<{ element: Element; pane: HTMLElement | null } | undefined>(undefined);
  useEffect(() => {
    const note = ({ target }: Event) => {
      if (target instanceof Element) last.current = { element: target, pane: target.closest<HTMLElement>(".pane") };
    };
    addEventListener("focusin", note);
    return () => { removeEventListener("focusin", note); };
  }, []);
  useEffect(() => {
    const { element, pane } = last.current ?? {};
    if (!pane || element?.checkVisibility() || (document.activeElement !== document.body && document.activeElement !== element)) return;
    const heir = [pane, ...document.querySelectorAll<HTMLElement>(".pane:not(.clock)")].find((candidate) => candidate.checkVisibility());
    heir?.setAttribute("tabindex", "-1");
    heir?.focus({ preventScroll: true });
  });
}

/** Opens the files dropped anywhere on the page, and reports whether some are being held over it. */
function useFileDrop(app: App): boolean {
  const [dragging, setDragging] = useState(false);
  useLayoutEffect(() => {
    const listening = new AbortController();
    const on = (type: "dragover" | "dragleave" | "drop", handle: (event: DragEvent) => void) => {
      const listener = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        event.stopPropagation(); // the editor would paste the file
        handle(event);
      };
      addEventListener(type, listener, { capture: true, signal: listening.signal });
    };
    on("dragover", () => {
      setDragging(true);
    });
    on("dragleave", (event) => {
      if (!event.relatedTarget) setDragging(false);
    });
    on("drop", (event) => {
      setDragging(false);
      if (event.dataTransfer) void app.library.openFiles(dropped(event.dataTransfer));
    });
    return () => {
      listening.abort();
    };
  }, [app]);
  return dragging;
}

const sidesOf = ({ workspace }: State): Side[] => (workspace.lesson === undefined ? ["decision", "rules", "findings"] : ["lesson", "decision"]);

function SidePane() {
  const { app, state, t } = useApp();
  return (
    <section class="pane side" aria-label={t.panels[state.side]}>
      <Toolbar class="tabs" label={t.views}>
        {sidesOf(state).map((side) => (
          <TabButton key={side} current={state.side === side} onClick={() => { app.showPanel(side); }}>
            <Icon name={panelIcons[side]} />
            {t.panels[side]}
          </TabButton>
        ))}
      </Toolbar>
      <div class="scroll" key={`decision ${state.opened}`} hidden={state.side !== "decision"}>
        <Tour />
        <DecisionPane />
      </div>
      <div class="scroll" key={`lesson ${state.opened}`} hidden={state.side !== "lesson"}>
        <LessonPane />
      </div>
      {state.side === "rules" && <div class="scroll"><RulesPane /></div>}
      {state.side === "findings" && <div class="scroll"><FindingsPane /></div>}
    </section>
  );
}

const panelIcons: Record<Panel, IconName> = { lesson: "book", cluster: "grid", decision: "scale", rules: "sliders", findings: "shield", editor: "code", terminal: "terminal" };

function PanelBar() {
  const { app, state, t } = useApp();
  const panels = ["cluster", ...sidesOf(state), "editor", "terminal"] as const;
  return (
    <nav class="panel-bar" aria-label={t.views}>
      {panels.map((panel) => (
        <TabButton key={panel} current={state.panel === panel} onClick={() => { app.showPanel(panel); }}>
          <Icon name={panelIcons[panel]} />
          {t.panels[panel]}
        </TabButton>
      ))}
    </nav>
  );
}

function NoticeBar() {
  const { app, state: { notice, busy }, t } = useApp();
  useEffect(() => {
    if (!notice || notice.error) return undefined;
    const timer = setTimeout(() => {
      app.notify(undefined);
    }, 8000);
    return () => {
      clearTimeout(timer);
    };
  }, [app, notice]);
  return (
    <div class="notices" role="status">
      {busy && (
        <div class="notice">
          <span class="spinner" />
          <span>{t.working}</span>
          <button class="button" onClick={() => { app.interrupt(); }}>
            <Icon name="stop" />
            {t.stop}
          </button>
        </div>
      )}
      {notice && (
        <div class="notice">
          <Icon name={notice.error ? "warning" : "check"} />
          <span>{notice.text(t)}</span>
          <IconButton icon="cross" label={t.dismiss} onClick={() => { app.notify(undefined); }} />
        </div>
      )}
    </div>
  );
}
