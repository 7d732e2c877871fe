import { useMemo } from "preact/hooks";

import { classes, clock, podName } from "../format.js";
import type { Strings } from "../i18n.js";
import type { Candidate, Decision, Fix, PodState } from "../model.js";
import { Breaker } from "./breaker.js";
import { useApp } from "./context.js";
import { Callout, IconButton } from "./controls.js";
import { Icon, type IconName } from "./icon.js";
import { colourOf } from "./pod.js";
import { Scores, Terms, VerdictGrid } from "./verdicts.js";

export function DecisionPane() {
  const { state: { decision, picture }, t } = useApp();
  // The grid has hundreds of cells, which most changes of the state leave alone.
  const verdicts = useMemo(() => decision && <><Scores decision={decision} /><VerdictGrid decision={decision} /><Terms decision={decision} /></>, [decision]);
  if (!decision) return <p class="empty">{picture && t.pickPod}</p>;
  return (
    <div class="decision">
      <Headline decision={decision} />
      <Advice decision={decision} />
      <Breaker key={decision.workload} pod={decision.pod} workload={decision.workload} />
      {decision.candidates && <Candidates candidates={decision.candidates} />}
      {verdicts}
      {decision.message && (
        <section>
          <h3>{t.schedulerSays}</h3>
          <p class="quote mono">{decision.message}</p>
        </section>
      )}
    </div>
  );
}

const stateIcons: Record<PodState, IconName> = {
  Running: "check", Succeeded: "check", Nominated: "bolt", Pending: "hourglass", Gated: "pause", Terminating: "cross", Stalled: "warning", Failed: "warning",
};

/** Tells what was decided apart from what would be. */
function sentenceOf({ outcome, node = "", at, boundTo, scheduler, feasible = [], nodeCount, candidates }: Decision, t: Strings): string {
  const victims = candidates?.[0]?.victims.length ?? 0;
  const would = { Scheduled: t.wouldGo(node), Preempts: t.wouldPreempt(node, victims), Pending: t.wouldWait(nodeCount), Gated: t.gated }[outcome];
  if (at === undefined && boundTo !== undefined) return t.asIfNew(boundTo, would);
  if (scheduler !== undefined) return t.otherScheduler(scheduler, would);
  if (outcome === "Pending") return t.pending(nodeCount);
  if (outcome === "Gated") return t.gated;
  if (at === undefined) return t.notYetPlaced(would);
  return outcome === "Scheduled" ? t.scheduled(node, feasible.length, nodeCount) : t.preempts(node, victims);
}

function Headline({ decision }: { decision: Decision }) {
  const { app, state, t } = useApp();
  const { pod, outcome, at, status, causes = [], nodeCount, why = [], caveats = [] } = decision;
  const others = nodeCount - causes.reduce((sum, { count }) => sum + count, 0);
  return (
    <section>
      <div class="headline">
        <span class={classes("swatch", colourOf(state.colours, decision.workload))} />
        <h2>{podName(pod)}</h2>
        <IconButton icon="code" label={t.showYAML} onClick={() => { app.reveal(decision.place); }} />
      </div>
      <div class="outcome" aria-live="polite">
        <p>
          <span class={`badge ${decision.state.toLowerCase()}`}>
            <Icon name={stateIcons[decision.state]} />
            {status}
          </span>{" "}
          {sentenceOf(decision, t)}
        </p>
        {outcome === "Pending" && (
          <ul class="causes">
            {causes.map(({ nodes, count, reasons }, i) => {
              const shown = reasons.slice(0, i === 0 ? 3 : 1);
              return (
                <li key={nodes[0]}>
                  <strong>{nodes.join(", ")}{count > nodes.length && ` ${t.more(count - nodes.length)}`}:</strong> {shown.join("; ")}
                  {reasons.length > shown.length && <span class="muted">; {t.more(reasons.length - shown.length)}</span>}
                </li>
              );
            })}
            {causes.length > 0 && others > 0 && <li class="muted">{t.otherCauses(others)}</li>}
            {causes.length === 0 && <li lang="en">{decision.message}</li>}
          </ul>
        )}
      </div>
      <p class="muted">{[t.priority(decision.priority), at !== undefined && t.decidedAt(clock(at))].filter(Boolean).join(" · ")}</p>
      {why.map((line) => <p key={line} class="why">{line}</p>)}
      {caveats.map((caveat) => <Callout key={caveat}>{caveat}</Callout>)}
    </section>
  );
}

export function FixCard({ fix: { summary, effect, command } }: { fix: Fix }) {
  const { app, t } = useApp();
  return (
    <div class="fix">
      <details>
        <summary>{summary} <span class="muted effect">{effect}</span></summary>
        <pre>{command}</pre>
      </details>
      <button class="button primary" aria-label={`${t.apply}: ${summary}`} onClick={() => { app.applyFix(command); }}>{t.apply}</button>
    </div>
  );
}

function Advice({ decision }: { decision: Decision }) {
  const { app, state, t } = useApp();
  const advice = state.advice?.pod === decision.pod ? state.advice : undefined;
  const stuck = decision.outcome === "Pending" && decision.state === "Pending";
  return (
    <>
      {advice?.warnings?.map((warning) => <Callout key={warning} look="warn">{warning}</Callout>)}
      {stuck && (
        <section>
          <h3>{t.fixes}</h3>
          {!advice?.fixes && <p class="muted">{advice ? t.noFix : t.tryingFixes}</p>}
          {advice?.fixes?.map((fix) => <FixCard key={fix.command} fix={fix} />)}
          <p><button class="button" onClick={() => { app.addNodes(); }}>{t.addNodes}</button></p>
          <div role="status">{advice?.refusals && <Callout look="warn">{t.noNodesHelp}{advice.refusals.map((reason) => <p key={reason}>{reason}</p>)}</Callout>}</div>
        </section>
      )}
    </>
  );
}

function Candidates({ candidates }: { candidates: Candidate[] }) {
  const { t } = useApp();
  return (
    <section>
      <h3>{t.candidates}</h3>
      <ol class="candidates">
        {candidates.map(({ node, victims, violations }, i) => (
          <li key={node} class={classes(i === 0 && "chosen")}>
            <p>
              {i === 0 && <Icon name="star" label={t.standing.chosen} />} <strong>{node}</strong>{" "}
              <span class="muted">{t.victims(victims.length)}{violations > 0 && `, ${t.violations(violations)}`}</span>
            </p>
            <ul>
              {victims.map(({ pod, priority }) => (
                <li key={pod}>
                  <span class="mono">{podName(pod)}</span> <span class="muted">{t.priority(priority)}</span>
                </li>
              ))}
            </ul>
          </li>
        ))}
      </ol>
    </section>
  );
}
