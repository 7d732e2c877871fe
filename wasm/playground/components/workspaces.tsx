import { useEffect, useRef, useState } from "preact/hooks";

import { picked } from "../files.js";
import type { Label } from "../shelf.js";
import { useApp } from "./context.js";
import { Dialog, IconButton, OneField } from "./controls.js";

export function Workspaces({ onClose }: { onClose: () => void }) {
  const { app: { library }, state, t } = useApp();
  const [labels, setLabels] = useState<Label[]>();
  const [asked, setAsked] = useState<{ key: string; to: "rename" | "delete" }>();
  const folder = useRef<HTMLInputElement>(null);
  const list = (change?: Promise<void>) => {
    setAsked(undefined);
    void Promise.resolve(change).then(() => library.list()).then(setLabels);
  };
  useEffect(list, []);
  const when = new Intl.DateTimeFormat(state.language, { dateStyle: "medium", timeStyle: "short" });
  const row = (label: Label) => {
    const { key, name, changed } = label;
    if (asked?.key === key && asked.to === "rename") {
      return <OneField label={t.newName} placeholder={name} value={name} action={t.save} onSubmit={(to) => { list(library.rename(label, to)); }} />;
    }
    if (asked?.key === key) {
      return (
        <div class="row">
          <strong class="spacer">{t.deleteForGood(name)}</strong>
          <button class="button" onClick={() => { setAsked(undefined); }}>{t.cancel}</button>
          <button class="button primary" onClick={() => { list(library.remove(label)); }}>{t.delete}</button>
        </div>
      );
    }
    return (
      <>
        <button class="choice" aria-current={library.isOnShow(label)} onClick={() => { onClose(); void library.open(label); }}>
          <span>
            <strong>{name}</strong>
            <span>{when.format(changed)}{library.isOnShow(label) && ` · ${t.onShow}`}</span>
          </span>
        </button>
        <IconButton icon="pencil" label={t.rename(name)} onClick={() => { setAsked({ key, to: "rename" }); }} />
        <IconButton icon="trash" label={t.remove(name)} onClick={() => { setAsked({ key, to: "delete" }); }} />
      </>
    );
  };
  return (
    <Dialog title={t.workspaces} onClose={onClose}>
      <p class="muted">{t.workspacesAbout}</p>
      <ul class="workspaces" ref={(element) => { if (asked) element?.querySelector<HTMLElement>("form input, .row .button")?.focus(); }}>
        {labels?.map((label) => <li key={label.key} data-lineage={label.lineage}>{row(label)}</li>)}
      </ul>
      <p><button class="button" onClick={() => folder.current?.click()}>{t.openFolder}</button></p>
      <input ref={folder} type="file" hidden {...{ webkitdirectory: true }} onChange={({ currentTarget }) => { void library.openFiles(picked(currentTarget.files)); onClose(); }} />
    </Dialog>
  );
}
