import { classes, clock, compact, podName } from "../format.js";
import type { PodState, PodView } from "../model.js";
import { useApp } from "./context.js";
import { Icon, type IconName } from "./icon.js";

const icons: Partial<Record<PodState, IconName>> = { Stalled: "warning", Terminating: "cross", Nominated: "bolt", Gated: "pause", Succeeded: "check", Failed: "warning" };

export function colourOf(colours: Map<string, number>, workload: string): string {
  return `hue-${colours.get(workload) ?? 0}`;
}

/** Splits a name into the workload's and the short end that tells its pods apart. */
function shorten({ pod, workload }: PodView): [string, string] {
  const name = pod.slice(pod.indexOf("/") + 1);
  const owner = workload.slice(workload.indexOf("/") + 1);
  return name.startsWith(`${owner}-`) ? [owner, name.slice(name.lastIndexOf("-") + 1).slice(-5)] : [name, ""];
}

export function PodChip({ pod, qualified }: { pod: PodView; qualified?: boolean }) {
  const { app, state, t } = useApp();
  const [name, suffix] = shorten(pod);
  const left = pod.deadline === undefined ? undefined : pod.deadline - (state.picture?.now ?? 0);
  const countdown = left === undefined || left <= 0 ? undefined : clock(left);
  const icon = icons[pod.state] ?? (countdown && "timer");
  const when = countdown && (pod.state === "Terminating" ? t.goneIn(countdown) : t.evictedIn(countdown));
  const label = [podName(pod.pod), pod.status, pod.state === "Nominated" && t.nominated, t.priority(pod.priority), when, pod.move && t.movedFrom(pod.move.from)].filter(Boolean).join(", ");
  return (
    <button
      class={classes("pod", colourOf(state.colours, pod.workload), pod.state.toLowerCase(), pod.move && "moved")}
      title={label}
      aria-label={label}
      aria-current={state.decision?.pod === pod.pod}
      onClick={() => { app.selectPod(pod.pod, pod.workload); }}
    >
      {icon && <Icon name={icon} />}
      {pod.move && <Icon name="moved" />}
      {qualified && <span class="pod-suffix">{pod.pod.split("/")[0]}/</span>}
      <span class="pod-name">{name}</span>
      {suffix && <span class="pod-suffix">{suffix}</span>}
      {(pod.state === "Stalled" || pod.state === "Failed") && <span class="pod-status">{pod.status}</span>}
      {pod.priority !== 0 && <span class="pod-priority">{compact.format(pod.priority)}</span>}
      {countdown && <span class="pod-countdown">{countdown}</span>}
    </button>
  );
}
