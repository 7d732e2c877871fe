import { expect, type Playground, test } from "./playground.js";

const heredoc = `kubectl apply -f - <<'EOF'
apiVersion: v1
kind: Pod
metadata:
  name: pasted
spec:
  nodeSelector: {kubernetes.io/hostname: a-2}
  containers: [{name: main, image: app}]
EOF`;

test("a heredoc runs when pasted, and when typed line by line", async ({ playground: p }) => {
  await p.open();
  await p.paste(p.prompt, `${heredoc}\nkubectl get pod pasted -o name\n`);
  await p.prompt.press("Enter");
  await expect(p.output).toContainText("pod/pasted created\npod/pasted");
  await expect(p.pods(/^pasted, Running/, "a-2")).toBeVisible();
  for (const line of heredoc.replace("pasted", "typed").split("\n")) await p.type(line);
  await expect(p.pods(/^typed, Running/, "a-2")).toBeVisible();
});

test("Tab completes, and the arrow keys recall", async ({ playground: p }) => {
  await p.open();
  await p.prompt.fill("kubectl cordon c-g");
  await p.prompt.press("Tab");
  await expect(p.prompt).toHaveValue("kubectl cordon c-gpu ");
  await p.prompt.press("Enter");
  await expect(p.output).toContainText("node/c-gpu cordoned");
  await p.prompt.press("ArrowUp");
  await expect(p.prompt).toHaveValue("kubectl cordon c-gpu");
  await p.prompt.press("ArrowDown");
  await p.prompt.press("Tab");
  await expect(p.prompt).not.toBeFocused();
});

test("kubectl edit opens the editor, and the edit survives a change to the manifest", async ({ playground: p }) => {
  await p.open();
  await p.type("kubectl edit deployment report");
  await expect(p.editor).toContainText("kind: Deployment");
  await expect(p.button("Save")).toBeVisible();
  await p.retype("replicas: 3", "replicas: 4");
  await p.button("Save").click();
  await expect(p.output).toContainText("deployment.apps/report edited");
  await expect(p.cluster).toContainText("16 pods");
  await p.retype("replicas: 1", "replicas: 3");
  await expect(p.cluster).toContainText("18 pods");
});

const cordoned = async (p: Playground, ...nodes: string[]) => {
  for (const node of nodes) await expect(p.node(node)).toContainText("Cordoned");
};

async function edit(p: Playground, command: string): Promise<void> {
  await p.type(command);
  await expect(p.button("Save")).toBeVisible();
}

test("Stop keeps the commands that had finished, also after a reload", async ({ playground: p, page }) => {
  await p.open();
  await p.type("kubectl cordon a-2; while true; do kubectl describe nodes > /dev/null; done; kubectl cordon b-1");
  await expect(p.output).toContainText("a-2 cordoned");
  await p.button("Stop").click();
  await expect(p.notice).toContainText("Stopped");
  await cordoned(p, "a-2");
  await page.reload();
  await cordoned(p, "a-2");
  await expect(p.node("b-1")).not.toContainText("Cordoned");
});

test("Stop ends one command that never pauses, and keeps those before it", async ({ playground: p }) => {
  await p.open();
  await p.type("kubectl cordon a-2; kubectl scale deployment web --replicas=90000");
  await expect(p.output).toContainText("a-2 cordoned");
  await p.button("Stop").click();
  await p.finish("true");
  await cordoned(p, "a-2");
  await expect(p.cluster).toContainText("15 pods");
});

test("Cancel keeps the commands before the editor", async ({ playground: p }) => {
  await p.open();
  await edit(p, "kubectl cordon a-1; vi notes.txt");
  await p.button("Cancel").click();
  await cordoned(p, "a-1");
});

test("a refused edit shows the refusal in full, and is kept in /tmp if it is cancelled", async ({ playground: p, page }) => {
  await p.open();
  await edit(p, "kubectl edit deployment report");
  await p.retype("replicas: 3", "replicas: -4");
  await p.button("Save").click();
  await expect(page.getByRole("alert")).toContainText("spec.replicas: Invalid value: -4: must be greater than or equal to 0");
  await p.expectAccessible();
  await p.button("Cancel").click();
  await p.finish("grep -c 'replicas: -4' /tmp/kubectl-edit-report.yaml | sed 's/^/kept /'");
  await expect(p.output).toContainText("kept 1");
});

test("an object that changes while it is edited is patched", async ({ playground: p }) => {
  await p.open();
  await edit(p, "kubectl edit deployment report");
  await p.retype("replicas: 3", "replicas: 4");
  await p.finish("kubectl scale deployment report --replicas=2; kubectl label deployment report kept=yes");
  await p.button("Save").click();
  await expect(p.button("Save")).toHaveCount(0);
  await p.finish("kubectl get deployment report -o jsonpath='{.spec.replicas} {.metadata.labels.kept}'");
  await expect(p.output).toContainText("4 yes");
});

const upsets: Record<string, (p: Playground) => Promise<unknown>> = {
  "another vi": async (p) => {
    await p.type("vi other.txt");
    await expect(p.tab(/other\.txt/)).toBeVisible();
    await p.button("Cancel").click();
  },
  "a reload": (p) => p.page.reload(),
  "a stopped loop": async (p) => {
    await p.type("while true; do kubectl describe nodes > /dev/null; done");
    await expect(p.output).toContainText("while true");
    await p.button("Stop").click();
  },
};
for (const [name, upset] of Object.entries(upsets)) {
  test(`a draft outlasts ${name}`, async ({ playground: p }) => {
    await p.open();
    await edit(p, "vi notes.txt");
    await p.append("half a thought");
    await upset(p);
    await p.tab(/notes\.txt/).click();
    await p.button("Save").click();
    await expect(p.button("Save")).toHaveCount(0);
    await p.finish("cat notes.txt");
    await expect(p.output).toContainText("half a thought");
  });
}

test("Ctrl+L keeps an open heredoc, and so does a reload", async ({ playground: p, page }) => {
  await p.open();
  await p.finish("echo earlier");
  await p.type("cat <<EOF | tr a-z A-Z");
  await p.type("first");
  await p.prompt.press("Control+l");
  await expect(p.output).not.toContainText("earlier");
  await p.type("EOF");
  await expect(p.output).toContainText("FIRST");
  await p.type("cat <<EOF");
  await p.prompt.fill("second");
  await page.reload();
  await expect(p.prompt).toHaveValue("cat <<EOF\nsecond");
});

test("a loop shows its output as it runs", async ({ playground: p }) => {
  await p.open();
  await p.type("for i in $(seq 100000); do echo round-$i; kubectl describe nodes > /dev/null; done");
  await expect(p.output).toContainText("round-3");
  await expect(p.button("Stop")).toBeVisible();
});

test("vi replays nothing", async ({ playground: p, page }) => {
  await page.addInitScript(() => {
    const post = Worker.prototype.postMessage; // eslint-disable-line @typescript-eslint/unbound-method -- it is called on its worker
    Worker.prototype.postMessage = function (message: { request?: string }) {
      document.documentElement.dataset.requests = `${document.documentElement.dataset.requests ?? ""}${message.request ?? ""}`;
      post.call(this, message);
    };
  });
  await p.open();
  await edit(p, "for i in 1 2; do echo round-$i; vi $i.txt; done");
  await expect(p.output).toContainText("round-1");
  await p.button("Save").click();
  await expect(p.tab(/2\.txt/)).toBeVisible();
  await p.button("Save").click();
  await p.finish("true");
  expect((await page.locator("html").getAttribute("data-requests"))?.match(/for i in 1 2; do[^"]*done"/g)).toHaveLength(1);
});

test("the console has kubectl explain and history", async ({ playground: p }) => {
  await p.open();
  await p.finish("kubectl explain pod.spec.tolerations.operator");
  await p.finish("history");
  await expect(p.output).toContainText(/Exists matches any value.*1 +kubectl explain/s);
});

test("a script that needs the second engine runs once, and whole", async ({ playground: p }) => {
  await p.open();
  await p.finish(`kubectl create deployment once --image=app; echo '{"apiVersion": "resource.k8s.io/v1", "kind": "DeviceClass", "metadata": {"name": "gpu"}, "spec": {"selectors": [{"cel": {"expression": "true"}}]}}' | kubectl apply -f -`);
  await expect(p.output.locator("samp")).toHaveText(/^deployment.apps\/once created\s+deviceclass.resource.k8s.io\/gpu created\s+done-1\s*$/);
});
