package live

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/podfit/podfit/internal/kube"
)

// TestDocsFollowTheKindsThatAreRead fails with the text to put in the manual.
func TestDocsFollowTheKindsThatAreRead(t *testing.T) {
	manual, err := os.ReadFile("../../docs/input.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range []string{"```yaml\n" + leastRole() + "```", "```sh\n" + dumpCommand() + "```"} {
		if !strings.Contains(string(manual), block) {
			t.Errorf("docs/input.md lacks:\n%s", block)
		}
	}
}

func leastRole() string {
	var groups []string
	plurals := map[string][]string{}
	for _, kind := range kube.ListedKinds() {
		if !slices.Contains(groups, kind.Group) {
			groups = append(groups, kind.Group)
		}
		plurals[kind.Group] = append(plurals[kind.Group], kind.Resource)
	}
	role := "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: podfit}\nrules:\n"
	for _, group := range groups {
		role += fmt.Sprintf("- {verbs: [list], apiGroups: [%q], resources: [%s]}\n", group, strings.Join(plurals[group], ", "))
	}
	return role
}

// dumpCommand asks apart for the kinds that a cluster may not serve, since one of those would fail the whole.
func dumpCommand() string {
	var always, some []string
	for _, kind := range kube.ListedKinds() {
		if kind.Version == "" {
			some = append(some, "-e "+kind.String())
		} else {
			always = append(always, kind.String())
		}
	}
	return "kubectl get -A -o json " + strings.Join(always, ",") + " > dump.json\n" +
		"for kind in $(kubectl api-resources -o name | grep -Fx " + strings.Join(some, " ") + "); do\n" +
		"  kubectl get -A -o json \"$kind\" >> dump.json\ndone\n"
}
