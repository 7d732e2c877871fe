import { classes, clock, percent } from "../format.js";
import { useApp } from "./context.js";
import { IconButton } from "./controls.js";
import { Icon } from "./icon.js";

const speeds = [1, 10, 60];

export function ClockBar() {
  const { app, state, t } = useApp();
  const { picture, playing, speed, workspace, undone } = state;
  const now = picture?.now ?? 0;
  const next = picture?.next;
  return (
    <section class="pane clock" aria-label={t.clock}>
      <div class="clock-controls">
        <IconButton class="primary" icon={playing ? "pause" : "play"} label={playing ? t.pause : t.play} onClick={() => { app.play(!playing); }} />
        <span class="now" role="timer" aria-label={t.elapsed}>{clock(now)}</span>
        <select aria-label={t.speed} title={t.speed} value={speed} onChange={(event) => { app.play(playing, Number(event.currentTarget.value)); }}>
          {speeds.map((s) => <option key={s} value={s}>{s}×</option>)}
        </select>
        <button class="button repeats" onClick={() => { app.advance(10); }}>+10 s</button>
        <button class="button repeats" onClick={() => { app.advance(300); }}>+5 min</button>
        <button class="button repeats" title={t.nextEvent} aria-label={t.nextEvent} aria-disabled={next === undefined} onClick={() => { app.advanceToNext(); }}>
          <Icon name="next" />
          <span class="roomy-only">{t.nextEvent}</span>
          {next !== undefined && <span class="due wide-only">{clock(next - now)}</span>}
        </button>
        <span class="spacer" />
        {undone.length > 0 && <IconButton class="repeats" icon="redo" label={t.redo} onClick={() => { app.redo(); }} />}
        <IconButton class="repeats" icon="undo" label={t.undo} disabled={app.undoneStep < 0 && !app.undoesEdit} onClick={() => { app.undo(); }} />
        <IconButton icon="reset" label={t.reset} disabled={workspace.steps.length === 0} onClick={() => { app.reset(); }} />
      </div>
      <Track />
    </section>
  );
}

/** The events at a glance. The Events tab has the same in words. */
function Track() {
  const { picture } = useApp().state;
  if (!picture) return <div class="track" />;
  const { now, next, events = [] } = picture;
  const span = Math.max(60, now, next ?? 0);
  const moments = Map.groupBy(events, (event) => event.at);
  return (
    <div class="track" aria-hidden="true">
      <span class="track-past" style={{ width: percent(now, span) }} />
      {[...moments].map(([at, all]) => (
        <span
          key={at}
          class={classes("track-mark", all.some((event) => event.warning) && "warn")}
          style={{ left: percent(at, span) }}
          title={`${clock(at)} ${[...new Set(all.map((event) => event.reason))].join(", ")}`}
        />
      ))}
      {next !== undefined && <span class="track-mark future" style={{ left: percent(next, span) }} title={clock(next)} />}
    </div>
  );
}
