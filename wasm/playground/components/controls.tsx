import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";

import { classes, nameParts } from "../format.js";
import { useTools } from "./context.js";
import { Icon, type IconName } from "./icon.js";

interface IconButtonProps {
  icon: IconName;
  label: string;
  onClick: () => void;
  pressed?: boolean;
  disabled?: boolean;
  class?: string;
}

/** One that is disabled keeps the focus, since its own click may be what disables it. */
export function IconButton({ icon, label, onClick, pressed, disabled, class: more }: IconButtonProps) {
  return (
    <button class={classes("icon-button", more)} aria-label={label} title={label} aria-pressed={pressed} aria-disabled={disabled} onClick={disabled ? undefined : onClick}>
      <Icon name={icon} />
    </button>
  );
}

export function Truth({ met }: { met: boolean }) {
  const { t } = useTools();
  return <Icon name={met ? "check" : "cross"} label={met ? t.met : t.unmet} />;
}

export function Dialog({ title, onClose, wide, children }: { title: string; onClose: () => void; wide?: boolean; children: ComponentChildren }) {
  const { t } = useTools();
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close(); // which gives the focus back
  }, []);
  return (
    <dialog
      ref={dialog}
      class={classes(wide && "wide")}
      aria-labelledby={id}
      onClose={onClose}
      onMouseDown={(event) => {
        if (event.target === dialog.current) onClose();
      }}
    >
      <div class="dialog-head">
        <h2 id={id}>{title}</h2>
        <IconButton icon="cross" label={t.close} onClick={onClose} />
      </div>
      <div class="dialog-body">{children}</div>
    </dialog>
  );
}

/** A group of buttons that is one stop for the Tab key. The arrow keys move within it. */
export function Toolbar({ label, class: name, children }: { label: string; class: string; children: ComponentChildren }) {
  const group = useRef<HTMLDivElement>(null);
  const buttons = () => [...(group.current?.querySelectorAll("button") ?? [])];
  const rove = () => {
    const all = buttons();
    const stop = all.find((b) => b === document.activeElement) ?? all.find((b) => b.ariaCurrent === "true") ?? all[0];
    for (const button of all) button.tabIndex = button === stop ? 0 : -1;
  };
  useLayoutEffect(rove);
  const move = (event: KeyboardEvent) => {
    const all = buttons();
    const at = all.findIndex((b) => b === event.target);
    const targets: Record<string, number> = { ArrowRight: at + 1, ArrowDown: at + 1, ArrowLeft: at - 1, ArrowUp: at - 1, Home: 0, End: -1 };
    const to = targets[event.key];
    if (to === undefined) return;
    event.preventDefault();
    all.at(to % all.length)?.focus();
    rove();
  };
  return (
    <div ref={group} class={name} role="toolbar" aria-label={label} onKeyDown={move}>
      {children}
    </div>
  );
}

export function TabButton({ current, onClick, children }: { current: boolean; onClick: () => void; children: ComponentChildren }) {
  return (
    <button class="tab" aria-current={current} onClick={onClick}>
      {children}
    </button>
  );
}

/** A form of one field. */
export function OneField({ label, placeholder, value, action, onSubmit, children }: {
  label: string;
  placeholder: string;
  value?: string;
  action: string;
  onSubmit: (value: string, form: FormData) => void;
  children?: ComponentChildren;
}) {
  return (
    <form
      class="row"
      onSubmit={(event) => {
        event.preventDefault();
        const form = new FormData(event.currentTarget);
        onSubmit((form.get("value") as string).trim(), form);
      }}
    >
      <input name="value" class="mono" aria-label={label} placeholder={placeholder} defaultValue={value} required pattern=".*\S.*" autocomplete="off" autocapitalize="off" spellcheck={false} />
      {children}
      <button class="button">{action}</button>
    </form>
  );
}

const splits = {
  left: { least: 16, most: 45, share: (e: PointerEvent) => e.clientX / innerWidth, grow: "ArrowRight", shrink: "ArrowLeft" },
  right: { least: 20, most: 45, share: (e: PointerEvent) => 1 - e.clientX / innerWidth, grow: "ArrowLeft", shrink: "ArrowRight" },
  bottom: { least: 10, most: 70, share: (e: PointerEvent) => 1 - e.clientY / innerHeight, grow: "ArrowUp", shrink: "ArrowDown" },
};

export type Edge = keyof typeof splits;

/** The handle between two panes. `size` is the outer pane's, in percent of the window. */
export function Splitter({ side, size, onResize }: { side: Edge; size: number; onResize: (side: Edge, size: number) => void }) {
  const { t } = useTools();
  const { least, most, share, grow, shrink } = splits[side];
  const resize = (to: number) => {
    onResize(side, Math.min(most, Math.max(least, to)));
  };
  return (
    <div
      class={`splitter splitter-${side}`}
      role="separator"
      tabIndex={0}
      aria-label={t.resize[side]}
      aria-orientation={side === "bottom" ? "horizontal" : "vertical"}
      aria-valuenow={Math.round(size)}
      aria-valuemin={least}
      aria-valuemax={most}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={(event) => {
        if (event.currentTarget.hasPointerCapture(event.pointerId)) resize(100 * share(event));
      }}
      onKeyDown={(event) => {
        if (event.key === grow || event.key === shrink) resize(size + (event.key === grow ? 2 : -2));
      }}
    />
  );
}

/** A long name keeps its end, where those of a cluster's nodes differ. */
export function NodeName({ name }: { name: string }) {
  const [head, tail] = nameParts(name, useTools().app.state.picture?.nameEnd);
  return <span class="long-name"><span>{head}</span>{tail && <span>{tail}</span>}</span>;
}

export function Callout({ look, children }: { look?: "warn" | "bad"; children: ComponentChildren }) {
  return (
    <div class={classes("callout", look)}>
      {look && <Icon name="warning" />}
      <div>{children}</div>
    </div>
  );
}
