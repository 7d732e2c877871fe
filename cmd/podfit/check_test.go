package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestCapacityAndCheck(t *testing.T) {
	web, stuck := podOf("web", ""), podOf("web", "nodeSelector: {kubernetes.io/os: linxu}")
	for _, c := range []struct {
		name, stdin, command string
		status               int
		want                 string
	}{
		{"room", web, "capacity web -o json", 0, `"fits": 1,`},
		{"no room is an answer", stuck, "capacity pod/web", 0, "room for no more"},
		{"limit", web, "capacity web --limit 1", 0, "at least 1 more"},
		{"bad limit", web, "capacity web --limit 0", 2, "at least 1"},
		{"no subject", web, "capacity", 2, "name one pod or workload"},
		{"unknown subject", web, "capacity deploy/web", 2, `no deployment named "web"`},
		{"passed", web, "check", 0, "no zone to lose"},
		{"failed", stuck, "check --only fits", 1, "fits    FAILED"},
		{"warned", stuck, "check --only drain", 0, "warning: <stdin>:2:"},
		{"selected", stuck, "check -l app=db", 0, "Nothing was checked: the input has no pod with the labels app=db"},
		{"unknown check", web, "check --only fit", 2, "the checks are fits, node-loss"},
		{"bad selector", web, "check -l a=(", 2, "--selector"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := podfit(t, c.stdin, append(strings.Fields(c.command), "-f", "-", oneNode)...)
			if got.status != c.status || !strings.Contains(got.stdout+got.stderr, c.want) || c.status == 2 && got.stdout != "" {
				t.Errorf("want status %d and %q, got %s", c.status, c.want, got)
			}
		})
	}
}

func TestCheckKeepsItsJSONContract(t *testing.T) {
	var doc struct {
		Checks []struct {
			Name   string `json:"name"`
			Passed *bool  `json:"passed"`
		} `json:"checks"`
	}
	if err := json.Unmarshal([]byte(podfit(t, podOf("a", "")+podOf("b", ""), "check", "-f", "-", oneNode, "-o", "json").stdout), &doc); err != nil {
		t.Fatal(err)
	}
	got := ""
	for _, check := range doc.Checks {
		got += fmt.Sprintf("%s:%v ", check.Name, *check.Passed)
	}
	if want := "fits:false node-loss:true zone-loss:true drain:true rollout:true "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
