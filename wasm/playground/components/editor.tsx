import { useLayoutEffect, useRef, useState } from "preact/hooks";

import type { Problem } from "../../src/types.js";
import type { App } from "../app.js";
import { Editor, type Sheet } from "../codemirror.js";
import { quote } from "../format.js";
import type { Draft, Tab } from "../state.js";
import { useApp } from "./context.js";
import { Callout, Dialog, IconButton, OneField, TabButton, Toolbar } from "./controls.js";
import { Icon } from "./icon.js";

interface Page extends Sheet {
  key: Tab;
  problems?: Problem[] | undefined;
  warnings?: Problem[] | undefined;
  draft?: Draft;
}

/** Returns all that the editor can show. */
function pagesOf(app: App): Page[] {
  const { workspace, picture, unwritten, fault, warnings, live, drafts } = app.state;
  const pages: Page[] = [];
  if (workspace.lesson === undefined) {
    const onChange = (text: string) => {
      app.editManifest(text);
    };
    pages.push({ key: "manifest", label: "cluster.yaml", text: workspace.manifest, problems: fault?.problems, warnings, onChange });
  }
  const files = new Map(picture?.files?.map((file) => [file.name, file]));
  const typed = new Map(unwritten.map(({ name, text }) => [name, text]));
  for (const name of new Set([...files.keys(), ...typed.keys()])) {
    if (drafts.some((draft) => draft.object && draft.name === name)) continue; // it is kubectl's own copy
    pages.push({
      ...files.get(name),
      key: `file:${name}`,
      label: name,
      text: typed.get(name) ?? files.get(name)?.text ?? "",
      onChange: (text) => { app.writeFile(name, text); },
      onSave: () => void app.run(commandFor(name)),
    });
  }
  if (live) pages.push({ key: "live", label: live.name, text: live.text });
  for (const draft of drafts) {
    pages.push({
      key: `draft:${draft.id}`,
      label: draft.name.replace(/.*\//, ""),
      text: draft.typed,
      draft,
      onChange: (text) => { app.typeInDraft(draft.id, text); },
      onSave: () => { app.closeDraft(draft.id, true); },
    });
  }
  return pages;
}

const isManifest = (name: string) => /\.(ya?ml|json)$/.test(name);

function commandFor(file: string): string {
  return `${isManifest(file) ? "kubectl apply -f" : file.endsWith(".sh") ? "source" : "cat"} ${quote(file)}`;
}

export function EditorPane() {
  const { app, state, t } = useApp();
  const [naming, setNaming] = useState(false);
  const pages = pagesOf(app);
  const page = pages.find(({ key }) => key === state.tab) ?? pages[0];
  return (
    <section class="pane editor" aria-label={t.panels.editor}>
      <Toolbar class="tabs" label={t.files}>
        {pages.map(({ key, label, problems, draft }) => (
          <TabButton key={key} current={key === page?.key} onClick={() => { app.set({ tab: key }); }}>
            {problems?.length ? <Icon name="warning" label={t.hasErrors} /> : draft ? <Icon name="pencil" label={t.draft} /> : key === "manifest" && <Icon name="code" />}
            {label}
          </TabButton>
        ))}
        <IconButton icon="plus" label={t.newFile} onClick={() => { setNaming(true); }} />
      </Toolbar>
      {page ? <Sheets key={state.opened} page={page} /> : <p class="empty">{t.noFiles}</p>}
      {page?.draft?.refusal && <div class="refusal-note" role="alert" tabIndex={0}><Callout look="bad"><pre lang="en">{page.draft.refusal}</pre></Callout></div>}
      {page && <Problems page={page} />}
      {page && <Footer page={page} />}
      {naming && (
        <Dialog title={t.newFile} onClose={() => { setNaming(false); }}>
          <OneField
            label={t.fileName}
            placeholder="pod.yaml"
            action={t.create}
            onSubmit={(name) => {
              setNaming(false);
              if (!pages.some(({ key }) => key === `file:${name}`)) app.writeFile(name, "");
              app.set({ tab: `file:${name}` });
            }}
          />
        </Dialog>
      )}
    </section>
  );
}

function Sheets({ page }: { page: Page }) {
  const { reveal, running } = useApp().state;
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<Editor | undefined>(undefined);
  useLayoutEffect(() => {
    if (host.current) editor.current = new Editor(host.current);
    return () => editor.current?.destroy();
  }, []);
  useLayoutEffect(() => {
    editor.current?.show({ ...page, key: `${page.key} ${page.label}` });
  });
  useLayoutEffect(() => {
    editor.current?.mark(page.problems ?? [], page.warnings ?? []);
  }, [page.key, page.problems, page.warnings]);
  useLayoutEffect(() => {
    if (reveal?.tab === page.key) editor.current?.reveal(reveal.line);
  }, [reveal]);
  useLayoutEffect(() => {
    if (running?.draft !== undefined) editor.current?.enter();
  }, [running?.draft]);
  return <div ref={host} class="sheet" />;
}

const listedProblems = 50;

function Problems({ page: { key, problems = [], warnings = [] } }: { page: Page }) {
  const { app, t } = useApp();
  const all = [...problems, ...warnings];
  if (all.length === 0) return null;
  return (
    <ul class="problems" aria-label={t.problems}>
      {all.slice(0, listedProblems).map(({ line, object, field, message }, i) => (
        <li key={i} class={i < problems.length ? "bad" : "warn"}>
          <button onClick={() => { app.showLine(key, line ?? 1); }}>
            <Icon name={i < problems.length ? "cross" : "warning"} label={i < problems.length ? t.error : t.warning} />
            <span>
              {line !== undefined && <strong>{t.line(line)} </strong>}
              <span lang="en">{[object, field, message].filter(Boolean).join(": ")}</span>
            </span>
          </button>
        </li>
      ))}
      {all.length > listedProblems && <li>{t.more(all.length - listedProblems)}</li>}
    </ul>
  );
}

function Footer({ page }: { page: Page }) {
  const { app, state, t } = useApp();
  const content = () => {
    const { draft } = page;
    if (draft) {
      return (
        <>
          <p class="mono">{draft.object ? "kubectl edit" : `vi ${draft.name}`}</p>
          <button class="button" onClick={() => { app.closeDraft(draft.id, false); }}>{t.cancel}</button>
          <button class="button primary" onClick={page.onSave}>{t.save}</button>
        </>
      );
    }
    switch (page.key) {
      case "manifest":
        return <p>{state.workspace.steps.length > 0 ? t.manifestReplays : t.manifestAbout}</p>;
      case "live":
        return (
          <>
            <p>{t.liveAbout}</p>
            <button class="button" onClick={() => { app.set({ live: undefined }); }}>{t.close}</button>
          </>
        );
      default:
        return (
          <>
            <p class="mono">{commandFor(page.label)}</p>
            <button class="button primary" onClick={page.onSave}>{isManifest(page.label) ? t.apply : t.run}</button>
          </>
        );
    }
  };
  return <div class="editor-foot">{content()}</div>;
}
