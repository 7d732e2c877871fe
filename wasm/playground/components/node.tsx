import { useState } from "preact/hooks";

import { stderrOf } from "../app.js";
import { bytes, classes, cores, percent, podName, quote } from "../format.js";
import type { Strings } from "../i18n.js";
import type { DevicePool, NodeView } from "../model.js";
import { useApp } from "./context.js";
import { Callout, Dialog, IconButton, NodeName, OneField, Toolbar } from "./controls.js";
import { Icon } from "./icon.js";
import { colourOf, PodChip } from "./pod.js";

/** How a node fares for the pod whose decision is on show. */
export type Standing = "chosen" | "fits" | "refused";

export function StandingMark({ standing }: { standing: Standing }) {
  const { t } = useApp();
  return (
    <span class={`standing ${standing}`}>
      <Icon name={standing === "chosen" ? "star" : standing === "fits" ? "check" : "cross"} label={t.standing[standing]} />
    </span>
  );
}

export function conditionOf(node: NodeView, t: Strings): string | undefined {
  if (node.notReady) return "NotReady";
  if (node.failed) return t.unnoticed;
  return node.cordoned ? t.cordoned : undefined;
}

/** Labels that every node has, or that the picture shows in another way. */
const plainLabel = /^((beta\.)?kubernetes\.io\/(hostname|os|arch)|topology\.kubernetes\.io\/(zone|region))$/;
const labelsOnCard = 5;

const labelText = ([key, value]: [string, string]) => (value === "" ? key : `${key}=${value}`);
const withoutDomain = (text: string) => text.replace(/^[^=:]*\//, "");

export function NodeCard({ node, standing, onEdit }: { node: NodeView; standing: Standing | undefined; onEdit: () => void }) {
  const { app, state, t } = useApp();
  const { name, failed, cordoned, detail: { labels = {}, taints = [], pods = [], devices = [] } = {} } = node;
  const shown = Object.entries(labels).filter(([key]) => !plainLabel.test(key)).map(labelText);
  const condition = conditionOf(node, t);
  return (
    <div class={classes("node", standing, (failed ?? node.notReady) && "down", state.decision?.focus === name && "focus")} role="group" aria-label={name}>
      <Toolbar class="node-head" label={t.actionsOn(name)}>
        <button class="node-name" title={standing ? `${name}: ${t.standing[standing]}` : name} onClick={() => { app.selectNode(name); }}>
          <NodeName name={name} />
          {standing && <StandingMark standing={standing} />}
        </button>
        <IconButton icon="tag" label={t.editNode(name)} onClick={onEdit} />
        <IconButton icon="ban" label={cordoned ? t.uncordon(name) : t.cordon(name)} class={cordoned ? "on" : ""} onClick={() => void app.run(`kubectl ${cordoned ? "uncordon" : "cordon"} ${quote(name)}`)} />
        <IconButton icon="power" label={failed ? t.recover(name) : t.fail(name)} class={failed ? "on" : ""} onClick={() => void app.run(`podfit ${failed ? "recover" : "fail"} node ${quote(name)}`)} />
      </Toolbar>
      <div class="chips">
        {condition && <span class="chip condition">{condition}</span>}
        {taints.map((taint) => (
          <span key={taint} class="chip taint" title={taint}>
            <Icon name="shield" label="taint" />
            <span>{withoutDomain(taint)}</span>
          </span>
        ))}
        {shown.slice(0, labelsOnCard).map((label) => <span key={label} class="chip" title={label}><span>{withoutDomain(label)}</span></span>)}
        {shown.length > labelsOnCard && <button class="chip" title={t.editNode(name)} onClick={onEdit}>+{shown.length - labelsOnCard}</button>}
      </div>
      <Meter node={node} resource="cpu" />
      <Meter node={node} resource="memory" />
      {devices.map((pool, i) => <Devices key={i} pool={pool} />)}
      {pods.length > 0 && <Toolbar class="pods" label={t.podsOn(name)}>{pods.map((pod) => <PodChip key={pod.pod} pod={pod} />)}</Toolbar>}
    </div>
  );
}

function Meter({ node, resource }: { node: NodeView; resource: "cpu" | "memory" }) {
  const { state, t } = useApp();
  const { requested, allocatable } = node[resource];
  const whole = bytes(allocatable);
  const holders = (node.detail?.pods ?? []).filter((pod) => pod[resource] > 0 && pod.state !== "Succeeded" && pod.state !== "Failed");
  const nominees = holders.filter((pod) => pod.state === "Nominated");
  const amount = (n: number) => (resource === "cpu" ? cores(n) : bytes(n, allocatable).amount);
  const kept = nominees.length > 0 ? `+${amount(nominees.reduce((sum, pod) => sum + pod[resource], 0))}` : "";
  const figures = `${amount(requested)}${kept}/${amount(allocatable)}${resource === "cpu" ? "" : whole.unit}`;
  return (
    <div class="meter">
      <span>{resource === "cpu" ? "CPU" : "Mem"}</span>
      <span class="bar" aria-hidden="true">
        {holders.map((pod) => (
          <span key={pod.pod} class={classes(colourOf(state.colours, pod.workload), pod.state.toLowerCase())} style={{ width: percent(pod[resource], allocatable) }} />
        ))}
      </span>
      <span class="figures" title={kept ? t.keptFor(nominees.map(({ pod }) => podName(pod))) : undefined}>{figures}</span>
    </div>
  );
}

function Devices({ pool: { driver, count, holders = [] } }: { pool: DevicePool }) {
  const { state, t } = useApp();
  const about = t.devicesTaken(holders.length, count, driver);
  return (
    <div class="meter devices" role="img" aria-label={about} title={about}>
      <span>{driver.split(".")[0]}</span>
      <span class="bar">
        {holders.map((workload, i) => <span key={i} class={colourOf(state.colours, workload)} style={{ width: percent(1, count) }} />)}
      </span>
      <span class="figures">{holders.length}/{count}</span>
    </div>
  );
}

const effects = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

export function NodeDialog({ node, onClose }: { node: NodeView; onClose: () => void }) {
  const { app, t } = useApp();
  const { labels = {}, taints = [] } = node.detail ?? {};
  const [refusal, setRefusal] = useState<string>();
  // The dialog closes so that the command and its effect can be seen, unless what was typed is to be mended.
  const run = (command: string) => {
    onClose();
    void app.run(command);
  };
  const submit = (command: string) =>
    void app.run(command).then((output) => {
      if (output?.status) setRefusal(stderrOf(output));
      else onClose();
    });
  const name = quote(node.name);
  const removable = (text: string, command: string) => (
    <span key={text} class="chip">
      <span>{text}</span>
      <IconButton icon="cross" label={t.remove(text)} onClick={() => { run(command); }} />
    </span>
  );
  return (
    <Dialog title={node.name} onClose={onClose}>
      <h3>Taints</h3>
      <div class="chips">{taints.map((taint) => removable(taint, `kubectl taint node ${name} ${quote(`${taint}-`)}`))}</div>
      <OneField label={t.newTaint} placeholder={`${t.keyValue}:NoSchedule`} action={t.addTaint} onSubmit={(taint, form) => { submit(`kubectl taint node ${name} ${quote(taint.includes(":") ? taint : `${taint}:${form.get("effect") as string}`)} --overwrite`); }}>
        <select name="effect" aria-label={t.effect}>{effects.map((effect) => <option key={effect}>{effect}</option>)}</select>
      </OneField>
      <h3>{t.labels}</h3>
      <div class="chips">{Object.entries(labels).map((label) => removable(labelText(label), `kubectl label node ${name} ${quote(`${label[0]}-`)}`))}</div>
      <OneField label={t.newLabel} placeholder={t.keyValue} action={t.addLabel} onSubmit={(label) => { submit(`kubectl label node ${name} ${quote(label.includes("=") ? label : `${label}=`)} --overwrite`); }} />
      <div role="alert">{refusal && <Callout look="bad"><pre lang="en">{refusal}</pre></Callout>}</div>
      <div class="row dialog-foot">
        <button class="button" onClick={() => { run(`kubectl drain ${name} --ignore-daemonsets --delete-emptydir-data --timeout=5m`); }}>{t.drain}</button>
        <button class="button" onClick={() => { run(`kubectl describe node ${name}`); app.showPanel("terminal"); }}>{t.describe}</button>
        <button class="button" onClick={() => { onClose(); app.reveal({ kind: "Node", name: node.name, path: "" }); }}>{t.showYAML}</button>
      </div>
    </Dialog>
  );
}
