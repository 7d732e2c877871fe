import { expect, test } from "./playground.js";

test("a learner passes the exam", async ({ playground: p, page }) => {
  const met = page.locator(".criteria").getByRole("img", { name: "met", exact: true });
  await p.open();
  await p.choose("Lessons", "Timed exam");
  await expect(page.getByRole("timer", { name: "Time left" })).toContainText(/14:\d\d/);
  await p.button("Hint 1 of 3").click();
  await expect(page.locator(".hints")).toContainText("Let kubectl write the skeleton");

  await p.type("k label node worker-3 compliance=pci");
  await p.type("k taint node worker-3 restricted=cards:NoSchedule");
  await p.type("k create priorityclass revenue --value=750000");
  await p.type("k create priorityclass overnight --value=50 --preemption-policy=Never");
  await expect(met).toHaveCount(3); // with the time limit

  await p.type("k run tokenizer --image=app --dry-run=client -o yaml > pod.yaml");
  await p.retype("dnsPolicy: ClusterFirst", `priorityClassName: revenue
  tolerations: [{key: restricted, operator: Exists}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: compliance, operator: In, values: [pci]}]`);
  await p.button("Apply").click();
  await expect(p.pods(/^tokenizer, Running, priority 750000/, "worker-3")).toBeVisible();

  await p.type("k create deployment catalog --image=app --replicas=2 --dry-run=client -o yaml > catalog.yaml");
  await p.type("vi catalog.yaml");
  await expect(p.button("Save")).toBeVisible();
  await p.retype("containers:", `affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: catalog}}}
      containers:`);
  await p.button("Save").click();
  await p.type("k apply -f catalog.yaml");
  await expect(met).toHaveCount(5);

  await page.reload();
  await expect(met).toHaveCount(5);
  await expect(p.button("Pause")).toBeVisible(); // a reload does not stop the exam's clock
  await p.type("echo worker-3 > answer.txt");
  await expect(page.getByText("Lesson passed.")).toBeVisible();
  await expect(p.button("Play")).toBeVisible();
  await p.button("Lessons").click();
  await expect(p.button(/^passed Timed exam/)).toBeVisible();
});

test("the exam fails once its time is up", async ({ playground: p, page }) => {
  await p.open();
  await p.choose("Lessons", "Timed exam");
  await p.type("sleep 901");
  await expect(page.getByText("Time is up")).toBeVisible();
  await page.getByText("Solution", { exact: true }).click();
  await p.button("Run the solution").click();
  await expect(page.locator(".criteria li", { has: page.getByRole("img", { name: "not met" }) })).toHaveText(["The time limit was kept"]);
});

const wrongSolutions: [string, string, string][] = [
  ["preemption", "kubectl scale deployment render --replicas=0; sleep 30; solve", "You removed a pod yourself"],
  ["dedicated-node", "kubectl delete node alder birch; sleep 60; kubectl apply -f postgres.yaml", "The nodes are no longer those"],
  ["priority-and-qos", "kubectl apply -f preview.yaml; sleep 300; podfit memory preview 1200Mi; solve -e /preview/d", "was evicted before"],
  ["node-failure", "podfit fail node alder; sleep 400; solve", "did not have the short toleration"],
  ["node-failure", "solve -e 's/^podfit fail/kubectl drain alder; &/'", "through a drain"],
  ["exam", "solve -e 's/In, values: .pci.}/Exists}/'", "also accepts nodes with another value"],
];
for (const [lesson, script, hint] of wrongSolutions) {
  test(`${lesson} is not passed by: ${script}`, async ({ playground: p, page }) => {
    await p.openWith({ lesson, steps: [{ run: `solve() { podfit lesson solution | sed -e '' "$@" > /tmp/s.sh; source /tmp/s.sh; }; ${script}` }] });
    await expect(page.locator(".criteria")).toContainText(hint);
    await expect(page.getByText("Lesson passed.")).toHaveCount(0);
  });
}

const stuck = [{ run: `kubectl create deployment web --image=app; kubectl patch deployment web -p 'spec: {template: {spec: {nodeSelector: {none: such}}}}'` }];
for (const command of ["kubectl get pods -w", "kubectl rollout status deployment/web"]) {
  test(`in the exam, ${command} goes with the clock, which Ctrl+C does not pause`, async ({ playground: p, page }) => {
    await p.openWith({ lesson: "exam", steps: stuck });
    await p.type(command);
    await expect(page.locator(".terminal")).toContainText("It waits as the clock runs");
    await expect(p.clock).toHaveText(/^0:0[2-9]|^0:[1-5]/);
    await p.prompt.press("Control+c");
    await expect(p.output).toContainText("^C");
    await expect(p.clock).toHaveText(/^0:/);
    await expect(p.button("Pause")).toBeVisible();
  });
}

test("in the exam, Stop and Undo neither pause the clock nor give time back", async ({ playground: p }) => {
  await p.openWith({ lesson: "exam", steps: [{ run: "kubectl cordon worker-1" }, { advance: 120 }] });
  await p.button("Undo").click();
  await expect(p.node("worker-1")).not.toContainText("Cordoned");
  await expect(p.clock).toHaveText(/^[2-9]:/);
  await p.type("while true; do kubectl describe nodes > /dev/null; done");
  await expect(p.output).toContainText("while true");
  await p.button("Stop").click();
  await expect(p.notice).toContainText("Stopped");
  await expect(p.button("Pause")).toBeVisible();
});

test("a pass stays a pass", async ({ playground: p, page }) => {
  await p.openWith({ lesson: "exam", steps: [{ run: "source <(podfit lesson solution)" }] });
  await expect(page.getByText("Lesson passed.")).toBeVisible();
  await p.finish("sleep 2000; kubectl delete pod tokenizer");
  await page.reload();
  await expect(page.getByText("Lesson passed.")).toBeVisible();
});

test("a lesson opens at its top", async ({ playground: p, page }) => {
  await page.setViewportSize({ width: 1366, height: 500 });
  await p.openWith({ lesson: "node-selector", steps: [{ run: "kubectl label node cedar storage=nvme" }] });
  await p.button("Next lesson").click();
  await expect(page.getByText("Lesson 2 of")).toBeInViewport();
});

test("a lesson's YAML keeps its indentation", async ({ playground: p, page }) => {
  await p.openWith({ lesson: "node-affinity" });
  const lines = await page.locator(".code-block pre").first().evaluate((block) => {
    const range = new Range();
    range.selectNodeContents(block);
    return { written: block.textContent.split("\n").length, shown: new Set([...range.getClientRects()].map(({ top }) => top)).size, fits: block.scrollWidth <= block.clientWidth };
  });
  expect(lines).toEqual({ written: lines.shown, shown: lines.shown, fits: false });
});

test("a block of placeholders has no Run button", async ({ playground: p, page }) => {
  await p.openWith({ lesson: "taint-effects" });
  const block = page.locator(".code-block", { hasText: "node NAME" });
  await expect(block).toBeVisible();
  await expect(block.getByRole("button")).toHaveCount(0);
});

test.describe("in Spanish", () => {
  test.use({ locale: "es-ES" });

  test("the first lesson's solution passes it, and leads to the next", async ({ playground: p, page }) => {
    await p.open();
    await expect(page.locator("html")).toHaveAttribute("lang", "es");
    await p.button("Lecciones").click();
    await page.locator(".choice").first().click();
    await expect(page.locator(".criteria").getByRole("img", { name: "no se cumple" }).first()).toBeVisible();
    await page.getByText("Solución", { exact: true }).click();
    await p.button("Ejecutar la solución").click();
    await p.button("Siguiente lección").click();
    await expect(page.locator(".lesson")).toContainText("Lección 2 de");
    await p.button("English").click();
    await expect(page.locator(".lesson")).toContainText("Lesson 2 of");
  });
});
