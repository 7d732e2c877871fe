package report

import (
	"testing"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule/load"
)

func TestFindsResourcesAndHooks(t *testing.T) {
	in := fixture.Must(load.Load([]load.Source{load.Text("f", `
{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg}, spec: {instances: 2}}
---
{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: p}, spec: {shards: 2}}
---
{apiVersion: v1, kind: Pod, metadata: {name: probe, annotations: {helm.sh/hook: test}}, spec: {containers: [{name: c, image: i}]}}
`)}, load.Options{}))
	fixture.Equal(t, "pods", len(fixture.Must(FindPods(in, "cluster/pg", ""))), 2)
	_, err := FindObject(in, "prometheus/default/p", "")
	fixture.Fails(t, err, "statefulset/default/prometheus-p-shard-1")
	_, err = FindObject(in, "probe", "")
	fixture.Fails(t, err, "is a hook")
}
