package load_test

import (
	"fmt"
	"testing"

	"github.com/podfit/podfit/schedule/load"
)

func TestAQuotaOverSkippedObjectsIsAGapIfItCouldRefuseThem(t *testing.T) {
	const secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}}\n"
	for hard, gaps := range map[string]int{"secrets: 1": 1, "count/secrets: 1": 1, "secrets: 2": 0, "configmaps: 0": 0} {
		text := fmt.Sprintf("{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {%s}}}\n", hard) + secret + secret
		in, err := load.Load([]load.Source{load.Text("chart.yaml", text)}, load.Options{})
		if err != nil || len(in.Admitted.Gaps) != gaps {
			t.Errorf("%s: %v, %v", hard, in.Admitted.Gaps, err)
		}
	}
}
