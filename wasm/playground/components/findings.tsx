import { useEffect, useState } from "preact/hooks";

import { classes } from "../format.js";
import type { Finding, Findings, Status } from "../model.js";
import { useApp } from "./context.js";
import { Callout, TabButton, Toolbar } from "./controls.js";
import { FixCard } from "./decision.js";
import { Icon, type IconName } from "./icon.js";

/** Up to this many pods the checks follow every change. Beyond, they take long enough to be asked for. */
const followed = 200;

const statusIcons: Record<Status, IconName> = { passed: "check", failed: "cross", incomplete: "warning" };

export function FindingsPane() {
  const { app, state: { findings, picture, fault, playing, running }, t } = useApp();
  const [diff, setDiff] = useState(false);
  const question = app.question(diff);
  const current = findings?.question.every((part, i) => part === question[i]) ? findings : undefined;
  const follows = picture !== undefined && picture.podCount <= followed && !playing && !running && !fault;
  useEffect(() => {
    const timer = follows && !current ? setTimeout(() => { app.check(diff); }, 300) : undefined;
    return () => { clearTimeout(timer); };
  }, [follows, current, picture, ...question]);
  return (
    <div class="decision">
      <Toolbar class="tabs inner" label={t.panels.findings}>
        <TabButton current={!diff} onClick={() => { setDiff(false); }}>{t.checkTab}</TabButton>
        <TabButton current={diff} onClick={() => { setDiff(true); }}>{t.diffTab}</TabButton>
      </Toolbar>
      <p class="muted">{diff ? t.diffAbout : t.checkAbout}</p>
      <div role="status">
        {current?.failure !== undefined && <Callout look="bad">{current.failure}</Callout>}
        {current?.answer && <p><Badge status={current.answer.status} /> {(diff ? t.diffVerdicts : t.verdicts)[current.answer.status]}</p>}
        {fault ? <p>{t.fixFirst(false)}</p> : (current ?? follows) && !current?.answer && current?.failure === undefined && <p class="muted">{t.checking}</p>}
      </div>
      {!fault && (current ? current.failure !== undefined : !follows) && <p><button class="button primary" onClick={() => { app.check(diff); }}>{t.runChecks}</button></p>}
      {current?.answer && <Answer answer={current.answer} />}
    </div>
  );
}

function Badge({ status, text }: { status: Status; text?: string }) {
  const { t } = useApp();
  return (
    <span class={`badge ${status}`}>
      <Icon name={statusIcons[status]} {...(text && { label: t.statuses[status] })} />
      {text ?? t.statuses[status]}
    </span>
  );
}

const mostShown = 50;

function Answer({ answer: { checks, findings = [], mended = [], omissions } }: { answer: Findings }) {
  const { t } = useApp();
  const group = (title: string, all: Finding[], isPast: boolean) =>
    all.length > 0 && (
      <section>
        <h3>{title} · {all.length}</h3>
        {all.slice(0, mostShown).map((finding) => <FindingCard key={finding.id} finding={finding} isPast={isPast} />)}
        {all.length > mostShown && <p class="muted">{t.more(all.length - mostShown)}</p>}
      </section>
    );
  return (
    <>
      <div class="row checks">
        {checks.map(({ name, status, cases }) => (cases > 0 || status !== "passed" ? <Badge key={name} status={status} text={t.checks[name] ?? name} /> : <span key={name} class="muted">{t.checks[name] ?? name}: {t.noCases}</span>))}
      </div>
      {omissions && <Callout look="warn">{t.unseen(omissions)}</Callout>}
      {group(t.panels.findings, findings.filter(({ old }) => !old), false)}
      {group(t.mended, mended, true)}
      {group(t.oldFindings, findings.filter(({ old }) => old), false)}
    </>
  );
}

function FindingCard({ finding, isPast }: { finding: Finding; isPast: boolean }) {
  const { app, t } = useApp();
  const { severity, cause, workload, summary, lucky, place, story, fixes = [] } = finding;
  return (
    <article class={classes("finding", !isPast && severity)} aria-label={finding.id}>
      <p><strong>{workload ?? t.wholeCluster}</strong> <span class="muted">{t.severities[severity]}</span></p>
      {t.gaps[cause] && <p>{t.gaps[cause]}</p>}
      <p>{summary} {lucky && <span class="muted">{t.needsLuck}</span>}</p>
      {!isPast && fixes.map((fix) => <FixCard key={fix.command} fix={fix} />)}
      {!isPast && (place ?? story) && (
        <div class="row">
          {place && <button class="button" onClick={() => { app.reveal(place); }}>{t.showYAML}</button>}
          {story && <button class="button" onClick={() => { app.replay(finding); }}>{t.stepThrough}</button>}
        </div>
      )}
    </article>
  );
}
