import { useEffect, useRef, useState } from "preact/hooks";

import { classes, clock } from "../format.js";
import type { Lesson, Progress } from "../model.js";
import { useApp } from "./context.js";
import { IconButton } from "./controls.js";
import { Icon } from "./icon.js";

export function LessonPane() {
  const { app, state, t } = useApp();
  const [hints, setHints] = useState(0);
  const lessons = state.catalog?.lessons ?? [];
  const index = lessons.findIndex(({ name }) => name === state.workspace.lesson);
  const lesson = lessons[index];
  const progress = state.picture?.progress;
  if (!lesson) return null;
  return (
    <article class="lesson">
      <p class="eyebrow">{t.lessonNumber(index + 1, lessons.length)}</p>
      <h2>{lesson.title}</h2>
      {progress?.deadline !== undefined && !progress.passed && <Timer left={progress.deadline - (state.picture?.now ?? 0)} />}
      <Markdown text={lesson.body} />
      <Goal lesson={lesson} progress={progress} next={lessons[index + 1]} />
      {hints > 0 && <ol class="hints">{lesson.hints.slice(0, hints).map((hint) => <li key={hint}><Inline text={hint} /></li>)}</ol>}
      {hints < lesson.hints.length && <p><button class="button" onClick={() => { setHints(hints + 1); }}>{t.hint(hints + 1, lesson.hints.length)}</button></p>}
      <details>
        <summary>{t.solution}</summary>
        <pre tabIndex={0}>{lesson.solution}</pre>
        <button class="button" onClick={() => void app.run(lesson.solution.trimEnd())}>{t.runSolution}</button>
      </details>
    </article>
  );
}

function Timer({ left }: { left: number }) {
  const { state, t } = useApp();
  return (
    <p class={classes("callout exam-timer", left < 120 && "bad")} role="timer" aria-label={t.timeLeft}>
      <Icon name="timer" />
      {left < 0 ? t.timeUp : <span>{t.timeLeft} <strong>{clock(left)}</strong>{!state.playing && ` · ${t.paused}`}</span>}
    </p>
  );
}

function Goal({ lesson, progress, next }: { lesson: Lesson; progress: Progress | undefined; next: Lesson | undefined }) {
  const { app, t } = useApp();
  const box = useRef<HTMLElement>(null);
  const passed = progress?.passed ?? false;
  const was = useRef(progress?.passed);
  useEffect(() => {
    if (passed && was.current === false) box.current?.scrollIntoView({ block: "nearest" });
    was.current = progress?.passed;
  }, [progress?.passed]);
  return (
    <section ref={box} class={classes("goal", passed && "passed")}>
      <h3>{t.goal}</h3>
      <Markdown text={lesson.goal} />
      <ul class="criteria">
        {progress?.criteria.map(({ text, met, hint }) => (
          <li key={text}>
            <Icon name={met ? "check" : "circle"} label={met ? t.met : t.unmet} />
            <span><Inline text={text} />{hint && <span class="mistake"><Inline text={hint} /></span>}</span>
          </li>
        ))}
      </ul>
      <div class="row" role="status">
        {passed && <strong>{t.lessonPassed}</strong>}
        {passed && next && <button class="button primary" onClick={() => { app.library.openLesson(next.name); }}>{t.nextLesson}</button>}
      </div>
    </section>
  );
}

/** The lessons' Markdown: paragraphs, "- " lists and ``` blocks. It becomes elements, never HTML text. */
function Markdown({ text }: { text: string }) {
  const blocks = text.split(/^```.*\n?/m).flatMap((part, i) => {
    if (i % 2 === 1) return [<CodeBlock key={part} code={part.trimEnd()} />];
    return part.split(/\n{2,}/).map((block) => block.trim()).filter(Boolean).map((block) =>
      block.startsWith("- ")
        ? <ul key={block}>{block.split(/^- /m).slice(1).map((item) => <li key={item}><Inline text={item} /></li>)}</ul>
        : <p key={block}><Inline text={block} /></p>,
    );
  });
  return <>{blocks}</>;
}

function Inline({ text }: { text: string }) {
  const parts = text.split(/(`[^`]+`|\*\*.+?\*\*)/).map((part, i) => {
    if (i % 2 === 0) return part;
    return part.startsWith("`") ? <code key={i}>{part.slice(1, -1)}</code> : <strong key={i}><Inline text={part.slice(2, -2)} /></strong>;
  });
  return <>{parts}</>;
}

const placeholder = / [A-Z]{3,}( |$)/m;

function CodeBlock({ code }: { code: string }) {
  const { app, t } = useApp();
  const run = () => {
    void app.run(code);
    app.showPanel("terminal");
  };
  return (
    <div class="code-block">
      <pre tabIndex={0}>{code}</pre>
      {/^(kubectl|podfit|cat|sleep) /.test(code) && !placeholder.test(code) && <IconButton icon="play" label={t.runThis} onClick={run} />}
    </div>
  );
}
