package main

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/podfit/podfit/schedule/load"
)

// replies are a mock API server's, by path and then by "?" and the continue token, if there is one.
type replies map[string]http.HandlerFunc

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func status(code int, reason string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		fmt.Fprintf(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"reason":%q,"message":"%s: %[2]s"}`, code, reason, path.Base(r.URL.Path))
	}
}

var forbidden = status(http.StatusForbidden, "Forbidden")

func silence(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// page is a list of one exported object in namespace shop.
func page(kind, next, name, rest string) http.HandlerFunc {
	return text(fmt.Sprintf(`{"kind":"%sList","apiVersion":"v1","metadata":{"continue":%q},"items":[{"metadata":
		{"name":%q,"namespace":"shop","uid":%[3]q,"creationTimestamp":"2025-01-01T00:00:00Z"},%s}]}`, kind, next, name, rest))
}

// serve starts a cluster behind a gateway's path, and makes it the kubeconfig's context "prod". Its nodes and pods
// come in two pages each, and pod web fits only if the last is missed. user is the kubeconfig's, which must give the token.
func serve(t *testing.T, user string, changes replies) {
	t.Helper()
	const (
		prefix = "/clusters/prod"
		node   = `"status":{"allocatable":{"cpu":"%d","pods":"9"},"nodeInfo":{"kubeletVersion":"v1.33.1"}}`
		pod    = `"spec":{"nodeName":%q,"containers":[{"name":"c","resources":{"requests":{"cpu":"3"}}}]}`
	)
	cluster := replies{
		"/version":         text(`{"gitVersion":"v1.35.2-eks-1"}`),
		"/api/v1/nodes":    page("Node", "n2", "small", fmt.Sprintf(node, 2)),
		"/api/v1/nodes?n2": page("Node", "", "large", fmt.Sprintf(node, 4)),
		"/api/v1/pods":     page("Pod", "p2", "web", fmt.Sprintf(pod, "")),
		"/api/v1/pods?p2":  page("Pod", "", "db", fmt.Sprintf(pod, "large")),
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key, ok := strings.CutPrefix(r.URL.Path, prefix)
		if !ok || r.Method != http.MethodGet || key != "/version" && strings.Count(key, "/") > 3 && r.FormValue("limit") == "" {
			t.Errorf("asked %s %s", r.Method, r.URL)
		}
		switch key = strings.TrimSuffix(key+"?"+r.FormValue("continue"), "?"); {
		case r.Header.Get("Authorization") != "Bearer right":
			status(http.StatusUnauthorized, "Unauthorized")(w, r)
		case changes[key] != nil:
			changes[key](w, r)
		case cluster[key] != nil:
			cluster[key](w, r)
		default:
			text(`{"kind":"List","apiVersion":"v1","items":[]}`)(w, r)
		}
	}))
	t.Cleanup(server.Close)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"config": fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: prod, users: [{name: me, user: %s}],
			clusters: [{name: prod, cluster: {server: %q, certificate-authority: ca.pem}}, {name: untrusted, cluster: {server: %[2]q}}],
			contexts: [{name: prod, context: {cluster: prod, user: me, namespace: shop}}, {name: untrusted, context: {cluster: untrusted, user: me}}]}`,
			user, server.URL+prefix),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("KUBECONFIG", filepath.Join(dir, "config"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "") // the tests may run in a pod
}

const signedIn = "{token: right}"

func TestLive(t *testing.T) {
	const whole = "0/2 nodes are available: 2 Insufficient cpu"
	plugin := func(script string) string {
		return fmt.Sprintf(`{exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, args: [-c, %q]}}`, script)
	}
	const credential = `echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"right"}}'`
	for name, c := range map[string]struct {
		user, flags string
		changes     replies
		status      int
		want        string
	}{
		"every page":           {signedIn, "", nil, 1, whole},
		"the server's version": {signedIn, "", nil, 1, "Kubernetes 1.35.2"},
		"an emulated version":  {signedIn, "", replies{"/version": text(`{"gitVersion":"v1.35.2","emulationMajor":"1","emulationMinor":"34"}`)}, 1, "Kubernetes 1.34"},
		"no emulation":         {signedIn, "", replies{"/version": text(`{"gitVersion":"v1.34.1","emulationMajor":"1","emulationMinor":"34"}`)}, 1, "Kubernetes 1.34.1"},
		"a chosen version":     {signedIn, "--kubernetes-version 1.36", nil, 1, "Kubernetes 1.36"},
		"no version":           {signedIn, "", replies{"/version": forbidden}, 1, "Kubernetes 1.33.1"},
		"a namesake":           {signedIn, "-n shop -f -", nil, 0, "1 pod: 1 Scheduled"},
		"a plugin":             {plugin(credential), "", nil, 1, whole},

		"a failed plugin": {plugin("exit 3"), "", nil, 2, "signing in with sh: getting credentials"},
		"a wrong token":   {"{token: wrong}", "", nil, 2, "refuses the kubeconfig's credentials"},
		"untrusted":       {signedIn, "--context untrusted", nil, 2, "cannot reach https://127.0.0.1"},
		"no such context": {signedIn, "--context staging", nil, 2, `context "staging" does not exist`},
		"no kubeconfig":   {signedIn, "--kubeconfig " + os.DevNull, nil, 2, "found no cluster to read"},
		"no nodes":        {signedIn, "", replies{"/api/v1/nodes": forbidden}, 2, "permission to list nodes across the cluster"},
		"one namespace":   {signedIn, "-n shop", replies{"/api/v1/pods": forbidden}, 2, "permission to list pods across the cluster"},
		"a lost page":     {signedIn, "", replies{"/api/v1/pods?p2": status(http.StatusInternalServerError, "InternalError")}, 2, "error: <live pods>: pods: InternalError"},
		"an expired list": {signedIn, "", replies{"/api/v1/nodes?n2": status(http.StatusGone, "Expired")}, 2, "expired before its last page"},
		"an endless list": {signedIn, "", replies{"/api/v1/pods?p2": page("Pod", "p2", "db", `"spec":{}`)}, 2, "the same page again"},
		"a page cut off":  {signedIn, "", replies{"/api/v1/pods?p2": text(`{"kind":"PodList","metadata":{},"items":[{`)}, 2, "error: <live pods>: "},
		"a sign-in page":  {signedIn, "", replies{"/api/v1/pods": text("<html>Sign in</html>")}, 2, "not the Kubernetes API's"},
		"not a list":      {signedIn, "", replies{"/api/v1/pods": text("{}")}, 2, "not the Kubernetes API's"},
		"silence":         {signedIn, "--request-timeout 20ms", replies{"/version": silence}, 2, "timed out after 20ms"},
	} {
		t.Run(name, func(t *testing.T) {
			if runtime.GOOS == "windows" && strings.Contains(c.user, "exec") {
				t.Skip("the plugin is a shell script")
			}
			serve(t, c.user, c.changes)
			got := podfit(t, podOf("web", ""), append([]string{"schedule", "--live"}, strings.Fields(c.flags)...)...)
			if got.status != c.status || !strings.Contains(got.stdout+got.stderr, c.want) || c.status == 2 && got.stdout != "" {
				t.Errorf("want status %d and %q, got %s", c.status, c.want, got)
			}
		})
	}
}

func TestWhatLiveCannotReadIsAGap(t *testing.T) {
	serve(t, signedIn, replies{
		"/version":                               forbidden,
		"/api/v1/limitranges":                    page("LimitRange", "l2", "first", `"spec":{}`),
		"/api/v1/limitranges?l2":                 status(http.StatusServiceUnavailable, "ServiceUnavailable"),
		"/api/v1/resourcequotas":                 forbidden,
		"/api/v1/namespaces/shop/resourcequotas": page("ResourceQuota", "", "own", `"spec":{}`),
		"/apis/policy/v1/poddisruptionbudgets":   status(http.StatusNotFound, "NotFound"),
		"/apis/storage.k8s.io/v1/storageclasses": forbidden,
		// Of the custom kinds, one is served, one's group is served without it, and two have no group.
		"/apis/keda.sh":                                  text(`{"versions":[{"version":"v2"},{"version":"v1"}]}`),
		"/apis/keda.sh/v1":                               text(`{"resources":[{"name":"scaledobjects"}]}`),
		"/apis/keda.sh/v1/scaledobjects":                 forbidden,
		"/apis/keda.sh/v1/namespaces/shop/scaledobjects": forbidden,
		"/apis/argoproj.io":                              text(`{"versions":[{"version":"v1"}]}`),
		"/apis/argoproj.io/v1":                           text(`{"resources":[{"name":"applications"}]}`),
		"/apis/argoproj.io/v1/rollouts":                  forbidden,
		"/apis/kafka.strimzi.io":                         status(http.StatusNotFound, "NotFound"),
	})
	var stderr strings.Builder
	cmd := &cobra.Command{}
	cmd.SetContext(t.Context())
	cmd.SetErr(&stderr)
	input := must((&inputFlags{live: true}).read(cmd, load.Load))

	var causes, kinds []string
	for _, gap := range input.Admitted.Gaps {
		if causes = append(causes, gap.Cause); !strings.Contains(stderr.String(), "warning: "+gap.Message) {
			t.Errorf("no warning of %s in %s", gap.Cause, &stderr)
		}
	}
	for _, obj := range input.Objects() {
		kinds = append(kinds, obj.GetObjectKind().GroupVersionKind().Kind)
	}
	want := [][]string{
		{"unread-version", "unread-limitranges", "unread-resourcequotas", "unread-poddisruptionbudgets", "unread-storageclasses", "unread-scaledobjects"},
		{"Node", "Node", "Pod", "Pod", "ResourceQuota"},
	}
	if diff := cmp.Diff(want, [][]string{causes, kinds}); diff != "" {
		t.Error(diff)
	}
}

func TestAGapKeepsAStrictCheckFromPassing(t *testing.T) {
	for want, changes := range []replies{nil, {"/api/v1/resourcequotas": forbidden}} {
		serve(t, signedIn, changes)
		got := podfit(t, podOf("web", ""), strings.Fields("check --live -n shop -f - --only fits --strict -o json")...)
		if got.status != want || strings.Contains(got.stdout, `"status": "incomplete"`) != (want == 1) {
			t.Error(got)
		}
	}
}

func TestDeviceKindsNeedNoRightsUntilAPodHasAClaim(t *testing.T) {
	serve(t, signedIn, replies{
		"/apis/resource.k8s.io":                   text(`{"versions":[{"version":"v1"}]}`),
		"/apis/resource.k8s.io/v1":                text(`{"resources":[{"name":"resourceslices"}]}`),
		"/apis/resource.k8s.io/v1/resourceslices": forbidden,
	})
	const claiming = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {resourceClaims: [{name: a, resourceClaimName: b}], containers: [{name: c, image: i}]}}"
	for pod, told := range map[string]bool{podOf("web", ""): false, claiming: true} {
		if got := podfit(t, pod, strings.Fields("schedule --live -n shop -f -")...); strings.Contains(got.stderr, "may not list resourceslices") != told {
			t.Error(got)
		}
	}
}

func TestContextsComplete(t *testing.T) {
	serve(t, signedIn, nil)
	if got := podfit(t, "", "__complete", "schedule", "--context", ""); got.stdout != "prod\nuntrusted\n:4\n" {
		t.Error(got)
	}
}
