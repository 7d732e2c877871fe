import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { type ExampleName, examples } from "../examples/index.js";
import { picked } from "../files.js";
import { recall, remember } from "../storage.js";
import { useApp } from "./context.js";
import { Callout, Dialog, IconButton } from "./controls.js";
import { Icon, type IconName } from "./icon.js";
import { Workspaces } from "./workspaces.js";

export function Header() {
  const { app, state, t } = useApp();
  const [dialog, setDialog] = useState<"workspaces" | "examples" | "lessons" | "download" | { link: string }>();
  const picker = useRef<HTMLInputElement>(null);
  const close = () => {
    setDialog(undefined);
  };
  const action = (icon: IconName, label: string, onClick: () => void, look = "quiet") => (
    <button class={`button ${look}`} aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
      <span class="wide-only">{label}</span>
    </button>
  );
  return (
    <header>
      <h1>
        <img src="icon.svg" alt="" width="24" height="24" />
        <span class="brand">podfit</span> <span class="workspace-name">{state.name}</span>
      </h1>
      {action("stack", t.workspaces, () => { setDialog("workspaces"); })}
      {action("grid", t.examples, () => { setDialog("examples"); })}
      {action("book", t.lessons, () => { setDialog("lessons"); })}
      {action("open", t.open, () => picker.current?.click())}
      {action("download", t.download, () => { setDialog("download"); })}
      <button class="button quiet" lang={state.language === "en" ? "es" : "en"} aria-label={t.otherLanguage} title={t.otherLanguage} onClick={() => { app.setLanguage(state.language === "en" ? "es" : "en"); }}>
        {state.language === "en" ? "ES" : "EN"}
      </button>
      <ThemeButton />
      {action("link", t.share, () => void app.link().then((link) => { setDialog({ link }); }), "primary")}
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          void app.library.openFiles(picked(currentTarget.files));
          currentTarget.value = "";
        }}
      />
      {dialog === "workspaces" && <Workspaces onClose={close} />}
      {dialog === "examples" && <Examples onClose={close} />}
      {dialog === "lessons" && <Lessons onClose={close} />}
      {dialog === "download" && <Downloads onClose={close} />}
      {typeof dialog === "object" && <Share link={dialog.link} onClose={close} />}
    </header>
  );
}

function ThemeButton() {
  const { t } = useApp();
  const [theme, setTheme] = useState(recall("theme"));
  const dark = theme === undefined ? matchMedia("(prefers-color-scheme: dark)").matches : theme === "dark";
  useLayoutEffect(() => {
    if (theme !== undefined) document.documentElement.dataset.theme = theme;
  }, [theme]);
  const toggle = () => {
    const other = dark ? "light" : "dark";
    remember("theme", other);
    setTheme(other);
  };
  return <IconButton icon="theme" label={t.darkTheme} pressed={dark} class="theme" onClick={toggle} />;
}

function Choice({ title, about, mark, onClick }: { title: string; about: string; mark?: preact.ComponentChildren; onClick: () => void }) {
  return (
    <button class="choice" onClick={onClick}>
      {mark}
      <span>
        <strong>{title}</strong>
        <span>{about}</span>
      </span>
    </button>
  );
}

function Examples({ onClose }: { onClose: () => void }) {
  const { app, t } = useApp();
  return (
    <Dialog title={t.examples} onClose={onClose} wide>
      <div class="choices">
        {(Object.keys(examples) as ExampleName[]).map((name) => (
          <Choice key={name} {...t.example[name]} onClick={() => { onClose(); app.library.openExample(name); }} />
        ))}
      </div>
    </Dialog>
  );
}

function Lessons({ onClose }: { onClose: () => void }) {
  const { app, state, t } = useApp();
  return (
    <Dialog title={t.lessons} onClose={onClose} wide>
      {!state.catalog && <p>{t.loading}</p>}
      <div class="choices">
        {state.catalog?.lessons.map(({ name, title, goal }, i) => (
          <Choice
            key={name}
            title={title}
            about={goal.replaceAll(/`|\*\*/g, "")}
            mark={<span class="number">{state.passed.includes(name) ? <Icon name="check" label={t.passed} /> : i + 1}</span>}
            onClick={() => { onClose(); app.library.openLesson(name); }}
          />
        ))}
      </div>
    </Dialog>
  );
}

function Downloads({ onClose }: { onClose: () => void }) {
  const { app, t } = useApp();
  return (
    <Dialog title={t.download} onClose={onClose}>
      <div class="choices">
        <Choice {...t.downloadState} onClick={() => { onClose(); if (app.ready()) app.downloadState(); }} />
        <Choice {...t.downloadWorkspace} onClick={() => { onClose(); app.downloadWorkspace(); }} />
      </div>
    </Dialog>
  );
}

/** Chat programs and mail clients cut links off at about the first length, and Firefox opens none beyond the second. */
const longLink = 8000;
const longestLink = 1_000_000;

function Share({ link, onClose }: { link: string; onClose: () => void }) {
  const { app, t } = useApp();
  const [copied, setCopied] = useState(false);
  const field = useRef<HTMLInputElement>(null);
  const copy = async () => {
    field.current?.select(); // for copying by hand, where the clipboard is not allowed
    await navigator.clipboard.writeText(link);
    setCopied(true);
  };
  return (
    <Dialog title={t.share} onClose={onClose}>
      {link.length <= longestLink && (
        <>
          <p>{t.shareAbout}</p>
          <div class="row">
            <input ref={field} class="mono" readOnly value={link} aria-label={t.link} />
            <button class="button primary" onClick={() => void copy().catch(() => undefined)}>{copied ? t.copied : t.copy}</button>
          </div>
        </>
      )}
      {link.length > longLink && (
        <>
          <Callout look="warn">{link.length > longestLink ? t.tooLongLink : t.longLink}</Callout>
          <p><button class="button" onClick={() => { app.downloadWorkspace(); }}>{t.downloadIt}</button></p>
        </>
      )}
    </Dialog>
  );
}
