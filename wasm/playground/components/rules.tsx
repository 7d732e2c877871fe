import { useState } from "preact/hooks";

import { saveFile } from "../files.js";
import { podName } from "../format.js";
import type { Plugin } from "../model.js";
import { hasRules, noRules, type Rules } from "../rules.js";
import { asConfiguration, asGo, asJavaScript } from "../rules-export.js";
import { useApp } from "./context.js";
import { Callout, Dialog, TabButton, Toolbar } from "./controls.js";
import { OwnRules, Weight } from "./own-rules.js";

export function RulesPane() {
  const { app, state: { workspace: { rules = noRules }, picture }, t } = useApp();
  const [exporting, setExporting] = useState(false);
  if (!picture) return null;
  const { plugins = [], configured = false } = picture;
  const change = (part: Partial<Rules>) => {
    app.change({ rules: { ...rules, ...part } });
  };
  return (
    <div class="decision rules">
      <Moves />
      <OwnRules rules={rules} plugins={plugins} onChange={change} />
      <section>
        <h3>{t.builtIn}</h3>
        <label class="rule-row">
          <span>{t.strategy}</span>
          <select value={rules.strategy} disabled={configured} onChange={(event) => { change({ strategy: event.currentTarget.value as Rules["strategy"] }); }}>
            <option value="">{configured ? t.asConfigured : "LeastAllocated"}</option>
            <option>MostAllocated</option>
          </select>
        </label>
        {plugins.map((plugin) => <PluginRow key={plugin.name} plugin={plugin} rules={rules} onChange={change} />)}
      </section>
      <div class="row">
        <button class="button primary" onClick={() => { setExporting(true); }}>{t.export}</button>
        {hasRules(rules) && <button class="button" onClick={() => { change({ disabled: [], weights: {}, strategy: "" }); }}>{t.restoreBuiltIn}</button>}
      </div>
      {exporting && <Export rules={rules} configured={configured} onClose={() => { setExporting(false); }} />}
    </div>
  );
}

function Moves() {
  const { app, state: { workspace: { rules = noRules }, picture, fault }, t } = useApp();
  const { first = [], count = 0 } = picture?.moves ?? {};
  return (
    <section class="moves" role="status">
      {fault ? <Callout look="bad">{fault.message}</Callout> : <p>{hasRules(rules) ? <strong>{t.moved(count)}</strong> : t.rulesAbout}</p>}
      {!fault && first.length > 0 && (
        <ul>
          {first.map(({ pod, from, to }) => (
            <li key={pod}><button class="text-link" onClick={() => { app.selectPod(pod); }}>{podName(pod)}</button> {from || "Pending"} → {to || "Pending"}</li>
          ))}
          {count > first.length && <li class="muted">{t.more(count - first.length)}</li>}
        </ul>
      )}
    </section>
  );
}

function PluginRow({ plugin: { name, weight }, rules: { disabled, weights }, onChange }: { plugin: Plugin; rules: Rules; onChange: (part: Partial<Rules>) => void }) {
  const { t } = useApp();
  const isOn = !disabled.includes(name);
  const reweigh = (to: number) => {
    onChange({ weights: Object.fromEntries(Object.entries({ ...weights, [name]: to }).filter(([key]) => key !== name || to !== weight)) });
  };
  return (
    <div class="rule-row">
      <label>
        <input type="checkbox" checked={isOn} onChange={() => { onChange({ disabled: isOn ? [...disabled, name] : disabled.filter((other) => other !== name) }); }} />
        <span>{name}</span>
      </label>
      {weight !== undefined && isOn && <Weight label={t.weightOf(name)} value={weights[name] ?? weight} onChange={reweigh} />}
    </div>
  );
}

function Export({ rules, configured, onClose }: { rules: Rules; configured: boolean; onClose: () => void }) {
  const { t } = useApp();
  const forms = [
    { title: "KubeSchedulerConfiguration", file: "scheduler.yaml", text: configured ? undefined : asConfiguration(rules) },
    { title: "Go", file: "main.go", text: asGo(rules) },
    { title: "JavaScript", file: "rules.mjs", text: asJavaScript(rules) },
  ];
  const [chosen, choose] = useState(forms.findIndex(({ text }) => text !== undefined));
  const { file = "", text } = forms[chosen] ?? {};
  return (
    <Dialog title={t.export} onClose={onClose} wide>
      <Toolbar class="tabs inner" label={t.export}>
        {forms.map(({ title }, i) => <TabButton key={title} current={i === chosen} onClick={() => { choose(i); }}>{title}</TabButton>)}
      </Toolbar>
      {text === undefined ? <Callout look="warn">{configured ? t.hasConfiguration : t.beyondConfiguration}</Callout> : (
        <>
          <pre class="quote code" tabIndex={0}>{text}</pre>
          <p><button class="button primary" onClick={() => { saveFile(file, text); }}>{t.download} {file}</button></p>
        </>
      )}
    </Dialog>
  );
}
