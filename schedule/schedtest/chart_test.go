package schedtest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule/schedtest"
)

func TestLoadGivesResourcesTheirPods(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pg.yaml")
	if err := os.WriteFile(path, []byte("{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg}, spec: {instances: 2, affinity: {podAntiAffinityType: required}}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	objects := schedtest.Load(t, path)
	fixture.Equal(t, "pods", len(schedtest.Cluster(t, objects...).Queue()), 2)
	schedtest.Workload{Objects: objects}.NeverBeside(t, "cnpg.io/cluster=pg", "kubernetes.io/hostname")
}
