package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// FuzzFlagsAndFiles gives each small language of the command a text, in place of TEXT or as the content of FILE.
// It must give an answer, or else refuse with a message and nothing else.
func FuzzFlagsAndFiles(f *testing.F) {
	const prices = "name,cpu,memory,price,zones,label:a\nm5.large,2,8Gi,0.096,a/b,c\n"
	uses := []struct{ command, seed string }{
		{"schedule --nodes TEXT", "name=a,count=2,max=3,price=0.5,cpu=4,memory=16Gi,zones=a/b,label=k=v,taint=k:NoSchedule,devices=gpu.example.com:2:model=a100"},
		{"schedule --kubernetes-version TEXT", "v1.34.1-eks-473151a"},
		{"check --only drain --draws 1 --min-available TEXT", "50%"},
		{"check --only fits --draws 1 --accept FILE.yaml", "- id: fits/pending/pod/default/a\n  reason: Known.\n"},
		{"plan --draws 1 --headroom TEXT", "10%"},
		{"plan --draws 1 --instance-types FILE.csv", prices},
		{"plan --draws 1 --instance-types FILE.yaml", "- {name: m5.large, cpu: 2, memory: 8Gi, price: 0.096}\n"},
		{"test --runs 1 --draws 1 --expect FILE.yaml", "pod/a:\n  only-on: pool notin (a)\n  never-beside: app=b@zone\n  spread-over: 1@zone\n  leaves-tainted: k:NoExecute@30s\n"},
		{"check --only fits --draws 1 -f FILE.yaml", `{apiVersion: batch/v1, kind: Job, metadata: {name: j, uid: u, creationTimestamp: "2025-01-01T00:00:00Z"},
  spec: {completions: 9, completionMode: Indexed, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}, status: {completedIndexes: "0,2-4"}}`},
	}
	for i, use := range uses {
		f.Add(uint8(i), use.seed)
	}
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, choice uint8, text string) {
		args := strings.Fields(uses[int(choice)%len(uses)].command)
		last := &args[len(args)-1]
		if *last == "TEXT" {
			*last = text
		} else if *last = filepath.Join(folder, *last); os.WriteFile(*last, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", *last)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second) // a text may rightly ask for a great cluster
		defer cancel()
		var stdout, stderr strings.Builder
		status := execute(ctx, slices.Concat([]string{"podfit"}, args, []string{"-f", "-", oneNode + ",max=2,price=1"}), strings.NewReader(podOf("a", "")), &stdout, &stderr)
		got := outcome{stdout.String(), stderr.String(), status}
		refused := status == int(statusBadInput)
		if refused && (got.stderr == "" || got.stdout != "") || !refused && got.stdout == "" || strings.Contains(got.stderr, "runtime error") && !strings.Contains(text, "runtime error") {
			t.Error(got)
		}
		if refused && ctx.Err() == nil && text == uses[int(choice)%len(uses)].seed {
			t.Errorf("the seed is refused: %s", got)
		}
	})
}
