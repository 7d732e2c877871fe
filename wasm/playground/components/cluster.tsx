import { useMemo, useState } from "preact/hooks";

import { classes, percent, podName, quote } from "../format.js";
import type { NodeView, Picture } from "../model.js";
import { useApp, useTools } from "./context.js";
import { Callout, IconButton, Toolbar } from "./controls.js";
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
  const { decision, workspace: { node: picked } } = state;
  const feasible = new Set(decision?.feasible);
  // A past decision's verdicts need not hold for the nodes as they are now.
  const current = decision?.nodes !== undefined && decision.at === undefined;
  const standing = (name: string): Standing | undefined => {
    if (name === (decision?.boundTo ?? (decision?.scheduler ? undefined : decision?.node))) return "chosen";
    return current ? (feasible.has(name) ? "fits" : "refused") : undefined;
  };
  const card = (node: NodeView) => <NodeCard key={node.name} node={node} standing={standing(node.name)} onEdit={() => { setEditing(node.name); }} />;
  // There may be a thousand tiles, which most changes of the state leave alone.
  const zones = useMemo(
    () => [...Map.groupBy(nodes, (node) => node.zone)].map(([zone, members]) => (
      <div class="zone" key={zone}>
        {zone !== "" && <ZoneHead zone={zone} nodes={members} />}
        {dense
          ? <Toolbar class="tiles" label={zone || t.nodes}>{members.map((node) => <Tile key={node.name} node={node} standing={standing(node.name)} selected={node.name === picked} />)}</Toolbar>
          : <div class="cards">{members.map(card)}</div>}
      </div>
    )),
    [picture, decision, picked, t],
  );
  const spotlit = dense ? nodes.find((node) => node.detail) : undefined;
  const edited = nodes.find((node) => node.name === editing);
  return (
    <>
      <div class="cluster-head">
        <p class="summary">{t.summary(picture.nodeCount, picture.podCount)}{picture.cost !== undefined && ` · ${t.cost(picture.cost)}`}</p>
        <input type="search" aria-label={t.filter} placeholder={t.filterHint} value={state.filter} onInput={(event) => { app.setFilter(event.currentTarget.value); }} />
        <VersionSelect followed={picture.kubernetesVersion} />
      </div>
      <div class="scroll" key={state.opened}>
        <Remarks picture={picture} />
        <PendingTray picture={picture} />
        <Strays picture={picture} />
        {nodes.length === 0 && <p class="empty">{picture.nodeCount === 0 ? t.noNodes : t.noMatch}</p>}
        {dense && <p class="muted hint">{t.denseHint}</p>}
        <div class={classes("zones", dense && "dense")}>{zones}</div>
        {current && nodes.length > 0 && <Legend pod={decision.pod} dense={dense ?? false} />}
      </div>
      {spotlit && (
        <div class="spotlight">
          {card(spotlit)}
          <IconButton icon="cross" label={t.closeCard(spotlit.name)} onClick={() => { app.selectNode(undefined); }} />
        </div>
      )}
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
    <select aria-label={t.version} title={t.version} value={followed} disabled={state.workspace.lesson !== undefined} onChange={(event) => { app.change({ kubernetesVersion: event.currentTarget.value }); }}>
      {[...new Set([...(state.catalog?.versions ?? []), followed])].sort().map((version) => <option key={version} value={version}>v{version}</option>)}
    </select>
  );
}

/** What the picture alone would not tell. */
function Remarks({ picture: { placed, refusals } }: { picture: Picture }) {
  const { app, t } = useApp();
  return (
    <div class="remarks">
      {placed.first && <Callout>{t.placedOnLoad(placed.count, placed.first.slice(0, 3).map(podName))}</Callout>}
      {refusals.first?.map(({ place, message }, i) => (
        <Callout key={i} look="warn">
          <button class="text-link" title={t.showYAML} onClick={() => { app.reveal(place); }}>{place.kind} {podName([place.namespace, place.name].filter(Boolean).join("/"))}</button> {message}
        </Callout>
      ))}
      {refusals.count > (refusals.first?.length ?? 0) && <p class="muted">{t.more(refusals.count - (refusals.first?.length ?? 0))}</p>}
    </div>
  );
}

const mostNamespaces = 8;

function PendingTray({ picture: { pending = [], pendingCount, pendingIn = {} } }: { picture: Picture }) {
  const { app, t } = useApp();
  const namespaces = Object.entries(pendingIn).sort((a, b) => b[1] - a[1]);
  const matching = namespaces.reduce((sum, [, count]) => sum + count, 0);
  const isMixed = namespaces.some(([name]) => name !== "default");
  return (
    <div class={classes("tray", pendingCount > 0 && "occupied")}>
      <h2>
        <Icon name="hourglass" />
        Pending{pendingCount > 0 && ` · ${t.pendingTotal(matching, pendingCount)}`}
      </h2>
      {namespaces.length > 1 && (
        <Toolbar class="chips" label="Namespaces">
          {namespaces.slice(0, mostNamespaces).map(([name, count]) => <button key={name} class="chip" onClick={() => { app.setFilter(`${name}/`); }}>{name} {count}</button>)}
        </Toolbar>
      )}
      {pending.length > 0 && <Toolbar class="pods" label={t.pendingPods}>{pending.map((pod) => <PodChip key={pod.pod} pod={pod} qualified={isMixed} />)}</Toolbar>}
      {pendingCount === 0 && <p class="muted">{t.nonePending}</p>}
      {matching > pending.length && <p class="muted">{t.moreToFilter(matching - pending.length)}</p>}
    </div>
  );
}

function Strays({ picture: { strays: { first, count } } }: { picture: Picture }) {
  const { t } = useApp();
  if (!first) return null;
  return (
    <div class="tray occupied strays">
      <h2>
        <Icon name="warning" />
        {t.strays} · {count}
      </h2>
      <Toolbar class="pods" label={t.strays}>{first.map((pod) => <PodChip key={pod.pod} pod={pod} />)}</Toolbar>
      {count > first.length && <p class="muted">{t.moreToFilter(count - first.length)}</p>}
    </div>
  );
}

function ZoneHead({ zone, nodes }: { zone: string; nodes: NodeView[] }) {
  const { app, t } = useTools();
  const failed = nodes.every((node) => node.failed);
  return (
    <div class="zone-head">
      <h2>{zone}</h2>
      <IconButton icon="power" label={failed ? t.recover(zone) : t.fail(zone)} class={failed ? "on" : ""} onClick={() => void app.run(`podfit ${failed ? "recover" : "fail"} zone ${quote(zone)}`)} />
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
