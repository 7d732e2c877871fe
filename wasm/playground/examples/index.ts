import devices from "../../../examples/devices/gpus.yaml";
import type { Step, Workspace } from "../workspace.js";
import blank from "./blank.yaml";
import outage from "./outage.yaml";
import preemption from "./preemption.yaml";
import rollout from "./rollout.yaml";
import scores from "./scores.yaml";
import shop from "./shop.yaml";
import urgent from "./urgent.yaml";

const example = (manifest: string, ...steps: Step[]): Workspace => ({ manifest, steps });

export const examples = {
  shop: example(shop),
  preemption: { ...example(preemption, { write: "urgent.yaml", text: urgent }, { run: "kubectl apply -f urgent.yaml" }), pod: "default/payments" },
  outage: example(outage, { run: "podfit fail node node-2" }, { advance: 50 }),
  scores: example(scores),
  rollout: example(rollout, { run: "kubectl set image deployment/gateway main=gateway:2.0" }),
  devices: example(devices),
  blank: example(blank),
};

export type ExampleName = keyof typeof examples;
