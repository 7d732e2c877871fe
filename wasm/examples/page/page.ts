import { createCluster, type KubernetesObject, type Predicate } from "podfit";

const element = (id: string) => document.getElementById(id) as HTMLInputElement;
const teamOf = (pod: KubernetesObject) => pod.metadata.labels?.team;

const fewTeams: Predicate = {
  name: "FewTeams",
  fits: (pod, node) => new Set([pod, ...node.pods].map(teamOf)).size <= element("most").valueAsNumber || "node(s) had too many teams",
};

const cluster = await createCluster([], { nodes: ["name=worker,count=2,cpu=4,memory=8Gi"], predicates: [fewTeams] });

async function add(team: string): Promise<string> {
  const { pod, node, message } = await cluster.place({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: `${team}-${(await cluster.list("pods")).length + 1}`, labels: { team } },
    spec: { containers: [{ name: "main", image: "app", resources: { requests: { cpu: "1" } } }] },
  });
  await draw();
  return node ? `${pod} runs on ${node}.` : `${pod} finds no node. ${message ?? ""}`;
}

async function draw(): Promise<void> {
  const items = (await cluster.list("nodes")).map(async ({ metadata: { name } }) => {
    const pods = await cluster.movable(name);
    return Object.assign(document.createElement("li"), { textContent: `${name}: ${pods.join(", ") || "empty"}` });
  });
  element("nodes").replaceChildren(...(await Promise.all(items)));
}

for (const button of document.querySelectorAll("button")) {
  const say = (answer: unknown) => (element("answer").textContent = String(answer));
  button.addEventListener("click", () => void add(button.innerText).then(say, say));
  button.disabled = false;
}
await draw();
