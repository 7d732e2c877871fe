import { defaultKeymap, history, historyKeymap, indentLess, indentMore } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import { Annotation, EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, drawSelection, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

import type { Problem } from "../src/types.js";

export interface Sheet {
  /** Each key has its own undo history and cursor. */
  key: string;
  label: string;
  text: string;
  /** Without it the text is read-only. */
  onChange?: (text: string) => void;
  onSave?: () => void;
}

const fromOutside = Annotation.define<boolean>();
const markLine = StateEffect.define<number>();

const markedLine = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, docChanged }) {
    const mark = effects.find((effect) => effect.is(markLine));
    if (mark) return Decoration.set(Decoration.line({ class: "cm-marked" }).range(mark.value));
    return docChanged ? Decoration.none : marks;
  },
  provide: (field) => EditorView.decorations.from(field),
});

const colours = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--syntax-key)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  { tag: [tags.meta, tags.separator, tags.bracket, tags.punctuation], color: "var(--muted)" },
  { tag: [tags.labelName, tags.typeName, tags.keyword], color: "var(--warn)" },
]);

const theme = EditorView.theme({
  "&": { height: "100%", color: "var(--text)", fontSize: "var(--code-size)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6", fontVariantLigatures: "none", scrollbarWidth: "thin" },
  ".cm-cursor": { borderLeft: "2px solid var(--accent)" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--muted)", border: "none" },
  ".cm-gutter-lint": { width: "14px" },
  ".cm-gutter-lint .cm-gutterElement": { padding: "5px 0 0 4px" },
  // The stock marks are data: images, which the page's policy forbids.
  ".cm-lint-marker": { content: "normal", width: "9px", height: "9px", borderRadius: "50%", background: "var(--bad)" },
  ".cm-lint-marker-warning": { borderRadius: "0", background: "var(--warn)", clipPath: "polygon(50% 0, 100% 100%, 0 100%)" },
  ".cm-lintRange": { backgroundImage: "none", textDecoration: "underline wavy var(--bad)", textUnderlineOffset: "3px" },
  ".cm-lintRange-warning": { textDecoration: "underline dashed var(--warn)" },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 0 0 8px" },
  ".cm-marked": { background: "var(--mark)", boxShadow: "inset 3px 0 var(--accent)" },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": { background: "var(--selection)" },
  ".cm-tooltip, .cm-panels": { background: "var(--sunken)", color: "var(--text)", borderColor: "var(--line)", fontFamily: "var(--sans)" },
  ".cm-textfield, .cm-button": { background: "var(--surface)", color: "var(--text)" },
});

/** A YAML editor that shows one sheet at a time. */
export class Editor {
  readonly #view: EditorView;
  readonly #resting = new Map<string, { state: EditorState; text: string }>();
  #sheet: Sheet | undefined;
  /** The document as a string, kept so that a dump is not joined anew for every comparison. */
  #text = "";
  /** Tab indents only for someone who has clicked or typed in the editor. Anyone else is on their way through it. */
  #entered = false;

  constructor(host: HTMLElement) {
    // In a shadow root CodeMirror adopts its styles instead of writing a <style>, which the page's policy forbids.
    const root = host.attachShadow({ mode: "open" });
    this.#view = new EditorView({ parent: root, root });
  }

  show(sheet: Sheet): void {
    const view = this.#view;
    if (sheet.key !== this.#sheet?.key) {
      if (this.#sheet) this.#resting.set(this.#sheet.key, { state: view.state, text: this.#text });
      const { state, text } = this.#resting.get(sheet.key) ?? { state: this.#newState(sheet), text: sheet.text };
      this.#text = text;
      view.setState(state);
      view.dispatch({ effects: EditorView.scrollIntoView(state.selection.main.head, { y: "center" }) });
    }
    this.#sheet = sheet;
    if (sheet.text !== this.#text) {
      this.#text = sheet.text;
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: sheet.text }, annotations: fromOutside.of(true) });
    }
  }

  mark(errors: Problem[], warnings: Problem[]): void {
    const { state } = this.#view;
    const diagnostics = (problems: Problem[], severity: Diagnostic["severity"]) =>
      problems.flatMap(({ line, column = 1, field, message }): Diagnostic[] => {
        if (line === undefined) return [];
        const { from, to } = state.doc.line(Math.min(line, state.doc.lines));
        return [{ from: from + column - 1 < to ? from + column - 1 : from, to, severity, message: field ? `${field}: ${message}` : message }];
      });
    this.#view.dispatch(setDiagnostics(state, [...diagnostics(errors, "error"), ...diagnostics(warnings, "warning")]));
  }

  reveal(line: number): void {
    const { doc } = this.#view.state;
    const { from, to } = doc.line(Math.max(1, Math.min(line, doc.lines)));
    this.#view.dispatch({ selection: { anchor: to }, effects: [markLine.of(from), EditorView.scrollIntoView(from, { y: "center", xMargin: 100 })] });
    this.#view.focus();
  }

  enter(): void {
    this.#view.focus();
    this.#entered = true;
  }

  destroy(): void {
    this.#view.destroy();
  }

  #newState({ text, label, onChange }: Sheet): EditorState {
    const save = () => {
      this.#sheet?.onSave?.();
      return true;
    };
    return EditorState.create({
      doc: text,
      extensions: [
        lineNumbers(), lintGutter(), history(), drawSelection(), indentOnInput(), bracketMatching(), search({ top: true }),
        yaml(), syntaxHighlighting(colours), theme, markedLine,
        keymap.of([{ key: "Mod-s", run: save }, { key: "Mod-Enter", run: save }, ...defaultKeymap, ...historyKeymap, ...searchKeymap]),
        keymap.of([{ key: "Tab", run: (view) => this.#entered && indentMore(view), shift: (view) => this.#entered && indentLess(view) }]),
        EditorView.domEventObservers({
          mousedown: () => (this.#entered = true),
          blur: () => (this.#entered = false),
          keydown: (event) => {
            if (!["Tab", "Shift", "Control", "Alt", "Meta"].includes(event.key)) this.#entered = event.key !== "Escape";
          },
        }),
        EditorState.readOnly.of(!onChange),
        EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (!docChanged || transactions.some((transaction) => transaction.annotation(fromOutside))) return;
          this.#text = state.doc.toString();
          this.#sheet?.onChange?.(this.#text);
        }),
      ],
    });
  }
}
