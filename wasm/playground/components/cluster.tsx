import { useMemo, useState } from "preact/hooks";

import { classes, percent, podName, quote } from "../format.js";
import type { NodeView, Picture } from "../model.js";
import { useApp, useTools } from "./context.js";
import { IconButton, Toolbar } from "./controls.js";
import { Icon } from "./icon.js";
import { conditionOf, NodeCard, NodeDialog, type Standing, StandingMark } from "./node.js";
import { PodChip } from "./pod.js";

export function ClusterPane() {
  const { state: { picture, loading, fault }, t } = useApp();
  return (
    <section class="pane cluster" aria-label={t.panels.cluster}>
      {fault && <FaultBanner />}
      {loading ? <Loading /> : picture && <Cluster picture={picture} />}
    </section>
  );
}

function Loading() {
  const { app, state: { loading }, t } = useApp();
  if (loading && "failure" in loading) {
    return (
      <div class="empty" role="alert">
        <Icon name="warning" />
        <p>{t.loadFailed}</p>
        <p class="mono">{loading.failure}</p>
        <button class="button primary" onClick={() => { app.load(); }}>{t.retry}</button>
      </div>
    );
  }
  return (
    <div class="empty">
      <p>{t.loading}</p>
      <progress value={loading?.share} aria-label={t.loading} />
    </div>
  );
}

function FaultBanner() {
  const { app, state: { fault, picture }, t } = useApp();
  const line = fault?.problems[0]?.line;
  return (
    <div class="callout bad banner" role="alert">
      <Icon name="warning" />
      <span>
        {fault?.stopped ? t.buildStopped : line === undefined ? fault?.message : t.brokenManifest} {picture && t.lastGood}
      </span>
      {line === undefined
        ? <button class="button" onClick={() => { app.retry(); }}>{t.retry}</button>
        : <button class="button" onClick={() => { app.showLine("manifest", line); }}>{t.line(line)}</button>}
    </div>
  );
}

function Cluster({ picture }: { picture: Picture }) {
  const { app, state, t } = useApp();
  const [editing, setEditing] = useState<string>();
  const { nodes = [], dense } = picture;
  const { decision } = state;
  const feasible = new Set(decision?.feasible);
  // A past decision's verdicts need not hold for the nodes as they are now.
  const current = decision?.nodes !== undefined && decision.at === undefined;
  const standing = (name: string): Standing | undefined => {
    if (name === decision?.node) return "chosen";
    return current ? (feasible.has(name) ? "fits" : "refused") : undefined;
  };
  const card = (node: NodeView) => <NodeCard key={node.name} node={node} standing={standing(node.name)} onEdit={() => { setEditing(node.name); }} />;
  // There may be a thousand tiles, which most changes of the state leave alone.
  const zones = useMemo(
    () => [...Map.groupBy(nodes, (node) => node.zone)].map(([zone, members]) => (
      <div class="zone" key={zone}>
        {zone !== "" && <ZoneHead zone={zone} nodes={members} />}
        {dense
          ? <Toolbar class="tiles" label={zone || t.nodes}>{members.map((node) => <Tile key={node.name} node={node} standing={standing(node.name)} selected={node.name === state.node} />)}</Toolbar>
          : <div class="cards">{members.map(card)}</div>}
      </div>
    )),
    [picture, decision, state.node, t],
  );
  const edited = nodes.find((node) => node.name === editing);
  return (
    <>
      <div class="cluster-head">
        <p class="summary">{t.summary(picture.nodeCount, picture.podCount)}{picture.cost !== undefined && ` · ${t.cost(picture.cost)}`}</p>
        <input type="search" aria-label={t.filter} placeholder={t.filterHint} value={state.filter} onInput={(event) => { app.setFilter(event.currentTarget.value); }} />
        <VersionSelect followed={picture.kubernetesVersion} />
      </div>
      <div class="scroll" key={state.opened}>
        <PendingTray picture={picture} />
        {nodes.length === 0 && <p class="empty">{picture.nodeCount === 0 ? t.noNodes : t.noMatch}</p>}
        {dense && <div class="spotlight">{nodes.some((node) => node.detail) ? nodes.filter((node) => node.detail).map(card) : <p class="muted">{t.denseHint}</p>}</div>}
        <div class={classes("zones", dense && "dense")}>{zones}</div>
        {current && nodes.length > 0 && <Legend pod={decision.pod} dense={dense ?? false} />}
      </div>
      {edited && <NodeDialog node={edited} onClose={() => { setEditing(undefined); }} />}
    </>
  );
}

function Legend({ pod, dense }: { pod: string; dense: boolean }) {
  const { t } = useApp();
  const marks = (["chosen", "fits", "refused"] as const).flatMap((standing) => [<StandingMark key={standing} standing={standing} />, t.standing[standing]]);
  return <p class="standings" aria-hidden="true">{t.standingsFor(podName(pod))} {dense ? t.roundTiles : marks}</p>;
}

function VersionSelect({ followed }: { followed: string }) {
  const { app, state, t } = useApp();
  return (
    <select aria-label={t.version} title={t.version} value={followed} disabled={state.workspace.lesson !== undefined} onChange={(event) => { app.setVersion(event.currentTarget.value); }}>
      {[...new Set([...(state.catalog?.versions ?? []), followed])].sort().map((version) => <option key={version} value={version}>v{version}</option>)}
    </select>
  );
}

function PendingTray({ picture: { pending = [], pendingCount } }: { picture: Picture }) {
  const { t } = useApp();
  return (
    <div class={classes("tray", pendingCount > 0 && "occupied")}>
      <h2>
        <Icon name="hourglass" />
        Pending
      </h2>
      {pending.length > 0 && <Toolbar class="pods" label={t.pendingPods}>{pending.map((pod) => <PodChip key={pod.pod} pod={pod} />)}</Toolbar>}
      {pendingCount === 0 && <p class="muted">{t.nonePending}</p>}
      {pendingCount > pending.length && <p class="muted">{t.more(pendingCount - pending.length)}</p>}
    </div>
  );
}

function ZoneHead({ zone, nodes }: { zone: string; nodes: NodeView[] }) {
  const { app, t } = useTools();
  const failed = nodes.every((node) => node.failed);
  return (
    <div class="zone-head">
      <h2>{zone}</h2>
      <IconButton icon="power" label={failed ? t.recover(zone) : t.fail(zone)} class={failed ? "on" : ""} onClick={() => { app.run(`podfit ${failed ? "recover" : "fail"} zone ${quote(zone)}`); }} />
    </div>
  );
}

/** A node among hundreds: its CPU and memory as two columns. */
function Tile({ node, standing, selected }: { node: NodeView; standing: Standing | undefined; selected: boolean }) {
  const { app, t } = useTools();
  const [cpu, memory] = [node.cpu, node.memory].map(({ requested, allocatable }) => percent(requested, allocatable));
  const condition = conditionOf(node, t);
  const label = [node.name, condition, t.tile(node.podCount, parseInt(cpu ?? ""), parseInt(memory ?? "")), standing && t.standing[standing]].filter(Boolean).join(", ");
  const icon = node.failed || node.notReady ? "power" : node.cordoned ? "ban" : standing === "chosen" ? "star" : node.tainted && "shield";
  return (
    <button class={classes("tile", standing)} style={{ "--cpu": cpu, "--memory": memory }} title={label} aria-label={label} aria-current={selected} onClick={() => { app.selectNode(node.name); }}>
      {icon && <Icon name={icon} />}
    </button>
  );
}
