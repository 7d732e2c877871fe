import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";

import type { App } from "../app.js";
import { strings } from "../i18n.js";
import type { Panel } from "../state.js";
import { Tour } from "./breaker.js";
import { ClockBar } from "./clock.js";
import { ClusterPane } from "./cluster.js";
import { StateContext, ToolsContext, useApp } from "./context.js";
import { IconButton, type Side, Splitter, TabButton, Toolbar } from "./controls.js";
import { DecisionPane } from "./decision.js";
import { EditorPane } from "./editor.js";
import { Header } from "./header.js";
import { Icon, type IconName } from "./icon.js";
import { LessonPane } from "./lesson.js";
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
  const resize = (side: Side, size: number) => {
    setSizes({ ...sizes, [side]: size });
  };
  const dragging = useFileDrop(app);
  return (
    <div class="page" data-panel={state.panel}>
      <Header />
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

/** Opens the files dropped anywhere on the page, and reports whether some are being held over it. */
function useFileDrop(app: App): boolean {
  const [dragging, setDragging] = useState(false);
  useEffect(() => {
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
      void app.openFiles([...(event.dataTransfer?.files ?? [])]);
    });
    return () => {
      listening.abort();
    };
  }, [app]);
  return dragging;
}

function SidePane() {
  const { app, state, t } = useApp();
  const sides = state.workspace.lesson === undefined ? (["decision"] as const) : (["lesson", "decision"] as const);
  return (
    <section class="pane side" aria-label={t.panels[state.side]}>
      <Toolbar class="tabs" label={t.views}>
        {sides.map((side) => (
          <TabButton key={side} current={state.side === side} onClick={() => { app.showPanel(side); }}>
            <Icon name={panelIcons[side]} />
            {t.panels[side]}
          </TabButton>
        ))}
      </Toolbar>
      <div class="scroll" hidden={state.side !== "decision"}>
        <Tour />
        <DecisionPane />
      </div>
      <div class="scroll" hidden={state.side !== "lesson"}>
        <LessonPane key={state.opened} />
      </div>
    </section>
  );
}

const panelIcons: Record<Panel, IconName> = { lesson: "book", cluster: "grid", decision: "scale", editor: "code", terminal: "terminal" };

function PanelBar() {
  const { app, state, t } = useApp();
  const panels = (Object.keys(panelIcons) as Panel[]).filter((panel) => panel !== "lesson" || state.workspace.lesson !== undefined);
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
          {notice.undo && <button class="button" onClick={() => { app.restore(); }}>{t.bringBack}</button>}
          <IconButton icon="cross" label={t.dismiss} onClick={() => { app.notify(undefined); }} />
        </div>
      )}
    </div>
  );
}
