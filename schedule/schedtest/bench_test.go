package schedtest_test

import (
	"testing"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule/manifest"
	st "github.com/podfit/podfit/schedule/schedtest"
)

// BenchmarkPlacement reports how many clusters of the default sizes are generated, scheduled and judged in a second. Run it with -cpu 1.
func BenchmarkPlacement(b *testing.B) {
	w := st.Workload{Objects: fixture.Must(manifest.Parse(web(3, "nodeSelector: {disk: ssd}")))}
	var result transcript
	for b.Loop() {
		w.OnlyOn(&result, "disk=ssd")
	}
	if b.ReportMetric(float64(200*b.N)/b.Elapsed().Seconds(), "clusters/s"); result.failures != "" {
		b.Error(result.failures)
	}
}
