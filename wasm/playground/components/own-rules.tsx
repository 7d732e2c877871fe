import { useLayoutEffect, useRef } from "preact/hooks";

import type { Plugin } from "../model.js";
import { hasPlugin, isGroup, mostWeight, namePattern, ownNames, type Rules, type Test, testKinds } from "../rules.js";
import { useApp } from "./context.js";
import { IconButton } from "./controls.js";

interface FieldProps {
  label: string;
  value: string;
  /** Reports whether it has taken the text. If not, that stays in the field, marked. */
  accept: (text: string) => boolean;
  numeric?: boolean;
  placeholder?: string;
}

function Field({ label, value, accept, numeric, placeholder }: FieldProps) {
  const field = useRef<HTMLInputElement>(null);
  const show = () => {
    if (field.current && field.current !== document.activeElement) Object.assign(field.current, { value, ariaInvalid: null });
  };
  useLayoutEffect(show, [value]);
  return (
    <input
      ref={field} class={numeric ? "mono numeric" : "mono"} aria-label={label} title={label} placeholder={placeholder} inputMode={numeric ? "numeric" : "text"}
      autocomplete="off" autocapitalize="off" spellcheck={false} onBlur={show}
      onInput={({ currentTarget }) => { currentTarget.ariaInvalid = String(!accept(currentTarget.value.trim())); }}
    />
  );
}

function Whole({ label, value, least, most, onChange }: { label: string; value: number; least: number; most: number; onChange: (to: number) => void }) {
  const accept = (text: string) => {
    const isSound = /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most;
    if (isSound) onChange(Number(text));
    return isSound;
  };
  return <Field numeric label={label} value={String(value)} accept={accept} />;
}

export function Weight({ label, value, onChange }: { label: string; value: number; onChange: (to: number) => void }) {
  return <span class="weight">× <Whole label={`${label} (1–${mostWeight})`} value={value} least={1} most={mostWeight} onChange={onChange} /></span>;
}

const newTest = (kind: Test["kind"], name = ""): Test => ({ kind, name, value: "", least: 0, tests: [] });
/** It passes every node, so that a new rule breaks nothing before it is filled in. */
const firstTest = () => newTest("free", "cpu");

export function OwnRules({ rules, plugins, onChange }: { rules: Rules; plugins: Plugin[]; onChange: (part: Partial<Rules>) => void }) {
  const { t } = useApp();
  const { predicates, scorers } = rules;
  const taken = [...ownNames(rules), ...plugins.map(({ name }) => name)];
  const freeName = (stem: string, n = 1): string => (taken.includes(`${stem}${n}`) ? freeName(stem, n + 1) : `${stem}${n}`);
  const head = (kind: string, name: string, rename: (to: string) => void, remove: () => void, weight?: preact.ComponentChildren) => {
    const accept = (to: string) => {
      const isFree = namePattern.test(to) && (to === name || !taken.includes(to));
      if (isFree) rename(to);
      return isFree;
    };
    return (
      <div class="test-row">
        <strong>{kind}</strong>
        <Field label={t.ruleName} value={name} accept={accept} />
        {weight}
        <IconButton icon="trash" label={t.remove(name)} onClick={remove} />
      </div>
    );
  };
  const names = (wanted: (plugin: Plugin) => unknown) => plugins.filter(wanted).map(({ name }) => name);
  return (
    <section>
      <h3>{t.ownRules}</h3>
      {predicates.map((own, i) => {
        const set = (part: Partial<typeof own>) => { onChange({ predicates: predicates.with(i, { ...own, ...part }) }); };
        return (
          <div key={i} class="own-rule" role="group" aria-label={own.name}>
            {head(t.predicate, own.name, (name) => { set({ name }); }, () => { onChange({ predicates: predicates.toSpliced(i, 1) }); })}
            <TestEditor test={own.test} plugins={names((plugin) => plugin.filters)} nested onChange={(test) => { set({ test }); }} />
          </div>
        );
      })}
      {scorers.map((own, i) => {
        const set = (part: Partial<typeof own>) => { onChange({ scorers: scorers.with(i, { ...own, ...part }) }); };
        const { name, weight, parts } = own;
        return (
          <div key={i} class="own-rule" role="group" aria-label={name}>
            {head(t.scorer, name, (name) => { set({ name }); }, () => { onChange({ scorers: scorers.toSpliced(i, 1) }); }, <Weight label={t.weightOf(name)} value={weight} onChange={(weight) => { set({ weight }); }} />)}
            <p class="muted">{t.scorerAbout}</p>
            {parts.map((part, j) => (
              <TestEditor key={j} test={part.test} plugins={names((plugin) => plugin.weight)} onChange={(test) => { set({ parts: parts.with(j, { ...part, test }) }); }}>
                {parts.length > 1 && <Weight label={t.partWeight} value={part.weight} onChange={(weight) => { set({ parts: parts.with(j, { ...part, weight }) }); }} />}
                {parts.length > 1 && <IconButton icon="cross" label={t.removeTest} onClick={() => { set({ parts: parts.toSpliced(j, 1) }); }} />}
              </TestEditor>
            ))}
            <p><button class="button" onClick={() => { set({ parts: [...parts, { weight: 1, test: firstTest() }] }); }}>{t.addPart}</button></p>
          </div>
        );
      })}
      <div class="row">
        <button class="button" onClick={() => { onChange({ predicates: [...predicates, { name: freeName("Filter"), test: firstTest() }] }); }}>{t.addPredicate}</button>
        <button class="button" onClick={() => { onChange({ scorers: [...scorers, { name: freeName("Score"), weight: 1, parts: [{ weight: 1, test: firstTest() }] }] }); }}>{t.addScorer}</button>
      </div>
    </section>
  );
}

interface TestProps {
  test: Test;
  /** The built-in rules that it may be. With `nested`, so may the tests within it. */
  plugins: string[];
  nested?: boolean | undefined;
  onChange: (test: Test) => void;
  children?: preact.ComponentChildren;
}

function TestEditor({ test, plugins, nested, onChange, children }: TestProps) {
  const { t } = useApp();
  const { kind, name, value, least, tests } = test;
  const set = (part: Partial<Test>) => {
    onChange({ ...test, ...part });
    return true;
  };
  // A test that becomes a group goes into it, so nothing that was filled in is lost.
  const become = (to: Test["kind"]) => {
    const next = newTest(to, to === "plugin" ? plugins[0] : to === "free" || to === "allocatable" ? "cpu" : "");
    if (isGroup(next)) next.tests = isGroup(test) ? tests : [nested || !hasPlugin(test) ? test : firstTest()];
    onChange(next);
  };
  const isResource = kind === "free" || kind === "allocatable";
  const [unit, factor] = name === "cpu" ? ["m", 1] : name === "memory" || name === "ephemeral-storage" ? ["Mi", 2 ** 20] : ["", 1];
  return (
    <div class="test">
      <div class="test-row">
        <select aria-label={t.kindOfTest} value={kind} onChange={(event) => { become(event.currentTarget.value as Test["kind"]); }}>
          {testKinds.filter((known) => known !== "plugin" || plugins.length > 0).map((known) => <option key={known} value={known}>{t.tests[known]}</option>)}
        </select>
        {kind === "plugin" && (
          <select aria-label={t.tests.plugin} value={name} onChange={(event) => set({ name: event.currentTarget.value })}>
            {plugins.map((plugin) => <option key={plugin}>{plugin}</option>)}
          </select>
        )}
        {(kind === "nodeLabel" || kind === "podLabel") && (
          <>
            <Field label={t.labelKey} placeholder={t.labelKey} value={name} accept={(name) => set({ name })} />
            <Field label={t.labelValue} placeholder={t.anyValue} value={value} accept={(value) => set({ value })} />
          </>
        )}
        {isResource && (
          <>
            <Field label={t.resource} value={name} accept={(name) => set({ name, least: 0 })} />
            <span class="weight amount">≥ <Whole label={t.atLeast} value={Math.round(least / factor)} least={0} most={1e9} onChange={(to) => set({ least: to * factor })} /> {unit}</span>
          </>
        )}
        {isGroup(test) && <IconButton icon="plus" label={t.addTest} onClick={() => set({ tests: [...tests, firstTest()] })} />}
        {children}
      </div>
      {isGroup(test) && tests.map((part, i) => (
        <TestEditor key={i} test={part} plugins={nested ? plugins : []} nested={nested} onChange={(to) => set({ tests: tests.with(i, to) })}>
          <IconButton icon="cross" label={t.removeTest} onClick={() => set({ tests: tests.toSpliced(i, 1) })} />
        </TestEditor>
      ))}
    </div>
  );
}
