import { useMemo } from "preact/hooks";

import { classes, clock, podName } from "../format.js";
import type { Candidate, Decision } from "../model.js";
import { Breaker } from "./breaker.js";
import { useApp } from "./context.js";
import { IconButton } from "./controls.js";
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

const outcomeIcons: Record<Decision["outcome"], IconName> = { Scheduled: "check", Preempts: "bolt", Pending: "hourglass", Gated: "pause" };

function Headline({ decision }: { decision: Decision }) {
  const { app, state, t } = useApp();
  const { pod, outcome, node = "", at, boundTo, feasible = [], nodeCount, why = [], caveats = [] } = decision;
  const sentence = {
    Scheduled: t.scheduled(node, feasible.length, nodeCount),
    Preempts: t.preempts(node, decision.candidates?.[0]?.victims.length ?? 0),
    Pending: t.pending(nodeCount),
    Gated: t.gated,
  }[outcome];
  return (
    <section>
      <div class="headline">
        <span class={classes("swatch", colourOf(state.colours, decision.workload))} />
        <h2>{podName(pod)}</h2>
        <IconButton icon="code" label={t.showYAML} onClick={() => { app.reveal(decision.place); }} />
      </div>
      <p class="outcome" aria-live="polite">
        <span class={`badge ${outcome.toLowerCase()}`}>
          <Icon name={outcomeIcons[outcome]} />
          {outcome}
        </span>{" "}
        {sentence}
      </p>
      <p class="muted">
        {[t.priority(decision.priority), at !== undefined ? t.decidedAt(clock(at)) : boundTo && t.asIfNew(boundTo)].filter(Boolean).join(" · ")}
      </p>
      {why.map((line) => <p key={line} class="why" lang="en">{line}</p>)}
      {caveats.map((caveat) => <p key={caveat} class="callout" lang="en">{caveat}</p>)}
    </section>
  );
}

function Advice({ decision }: { decision: Decision }) {
  const { app, state, t } = useApp();
  const advice = state.advice?.pod === decision.pod ? state.advice : undefined;
  const stuck = decision.outcome === "Pending" && decision.boundTo === undefined;
  return (
    <>
      {advice?.warnings?.map((warning) => (
        <p key={warning} class="callout warn" lang="en">
          <Icon name="warning" />
          <span>{warning}</span>
        </p>
      ))}
      {stuck && (
        <section>
          <h3>{t.fixes}</h3>
          {!advice?.fixes && <p class="muted">{advice ? t.noFix : t.tryingFixes}</p>}
          {advice?.fixes?.map((fix) => (
            <div key={fix.command} class="fix">
              <details>
                <summary lang="en">{fix.summary}</summary>
                <pre>{fix.command}</pre>
              </details>
              <button class="button primary" aria-label={`${t.apply}: ${fix.summary}`} onClick={() => { app.applyFix(fix); }}>{t.apply}</button>
            </div>
          ))}
          <p><button class="button" onClick={() => { app.addNodes(); }}>{t.addNodes}</button></p>
          {advice?.refusals && (
            <div class="callout warn" role="status">
              <Icon name="warning" />
              <div>{t.noNodesHelp}{advice.refusals.map((reason) => <p key={reason} lang="en">{reason}</p>)}</div>
            </div>
          )}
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
