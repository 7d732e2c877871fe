import { useState } from "preact/hooks";

import { messageOf } from "../../src/error.js";
import type { Strings } from "../i18n.js";
import type { Attempt } from "../model.js";
import { useApp } from "./context.js";
import { Dialog, Truth } from "./controls.js";
import { Icon } from "./icon.js";

type Wish = keyof Strings["expectations"];

/** An example of the value of each expectation that takes one. */
const examples: Partial<Record<Wish, string>> = {
  "only-on": "disk=ssd", "never-beside": "app=batch", "spread-over": "3", "never-preempted-by": "priorityclass/high", "min-ready": "2", "leaves-tainted": "spot:NoExecute@60s",
};

function flagOf(wish: Wish, value: string): [string, string] {
  return wish === "schedules" || wish in examples ? [wish, value.trim()] : ["survives", wish];
}

export function Breaker({ pod, workload }: { pod: string; workload: string }) {
  const { app, t } = useApp();
  const [open, setOpen] = useState(false);
  /** The expectations that are chosen, with their values. */
  const [chosen, setChosen] = useState<Partial<Record<Wish, string>>>({});
  const [answer, setAnswer] = useState<{ attempts?: Attempt[]; failure?: string; searching?: boolean }>({});
  const wishes = Object.keys(t.expectations) as Wish[];
  const search = (event: Event) => {
    event.preventDefault();
    const flags = wishes.flatMap((wish) => (chosen[wish] === undefined ? [] : [flagOf(wish, chosen[wish])]));
    setAnswer(flags.length > 0 ? { searching: true } : { failure: t.chooseExpectation });
    if (flags.length === 0) return;
    app.tryToBreak(pod, flags).then(
      (attempts) => { setAnswer({ attempts }); },
      (error: unknown) => { setAnswer({ failure: messageOf(error) }); },
    );
  };
  const close = () => {
    if (answer.searching) app.interrupt();
    setOpen(false);
    setAnswer({});
  };
  return (
    <section>
      <p><button class="button" onClick={() => { setOpen(app.ready()); }}>{t.tryToBreak}</button></p>
      {open && (
        <Dialog title={t.breakTitle(workload)} onClose={close}>
          <p class="muted">{t.breakIntro}</p>
          <form class="wishes" onSubmit={search}>
            {wishes.map((wish) => (
              <div key={wish} class="wish">
                <label>
                  <input type="checkbox" checked={chosen[wish] !== undefined} onChange={(event) => { setChosen({ ...chosen, [wish]: event.currentTarget.checked ? "" : undefined }); }} />
                  {t.expectations[wish]}
                </label>
                {wish in examples && (
                  <input
                    class="mono" aria-label={t.expectations[wish]} placeholder={examples[wish]} required={chosen[wish] !== undefined} value={chosen[wish] ?? ""}
                    autocomplete="off" autocapitalize="off" spellcheck={false} onInput={(event) => { setChosen({ ...chosen, [wish]: event.currentTarget.value }); }}
                  />
                )}
              </div>
            ))}
            <p><button class="button primary" disabled={answer.searching}>{answer.searching ? t.searching : t.search}</button></p>
          </form>
          <div class="wishes" role="status" ref={(element) => { if (answer.attempts ?? answer.failure) element?.scrollIntoView({ block: "nearest" }); }}>
            {answer.failure && <p class="callout bad">{answer.failure}</p>}
            {answer.attempts?.map((attempt) => <Outcome key={attempt.expectation} attempt={attempt} onShow={() => { close(); app.tour(attempt); }} />)}
          </div>
        </Dialog>
      )}
    </section>
  );
}

function Outcome({ attempt, onShow }: { attempt: Attempt; onShow: () => void }) {
  const { t } = useApp();
  const { expectation, status, judged, caveats = [], counterexample: found } = attempt;
  return (
    <div class="attempt">
      <p>
        {status === "incomplete" ? <Icon name="warning" label={t.statuses.incomplete} /> : <Truth met={status === "passed"} />} <code>{expectation}</code> {found ? t.broken : judged > 0 ? t.held(judged) : t.neverJudged}
      </p>
      {found && <p>{[`${found.summary}.`, ...(found.why ?? [])].join(" ")}</p>}
      {found?.fix && (
        <details>
          <summary>{t.triedFix} <span>{found.fix.summary}</span></summary>
          <pre class="quote">{found.fix.patch}</pre>
        </details>
      )}
      {caveats.map((caveat) => <p key={caveat} class="callout">{caveat}</p>)}
      {found && <button class="button" onClick={onShow}>{t.stepThrough}</button>}
    </div>
  );
}

/** Says what a counterexample or a finding shows, and offers its next step. */
export function Tour() {
  const { app, state: { tour, workspace }, t } = useApp();
  if (!tour) return null;
  let taken = 0;
  for (const step of workspace.steps) if ("run" in step && step.run === tour.steps[taken]) taken++;
  const next = tour.steps[taken];
  return (
    <section class="tour" aria-label={t.story}>
      <h3>{t.story}</h3>
      <p>{tour.summary.replace(/\.?$/, ".")}</p>
      {next !== undefined && <code>{next}</code>}
      {next !== undefined && <button class="button primary" onClick={() => void app.run(next)}>{t.nextStep(taken + 1, tour.steps.length)}</button>}
    </section>
  );
}
