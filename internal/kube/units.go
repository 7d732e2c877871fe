package kube

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Units converts q, rounding up: cpu to millicores, anything else to whole units.
// It stops at the ends of 64 bits, where the quantity's own methods wrap round.
func Units(name corev1.ResourceName, q resource.Quantity) int64 {
	scale := resource.Scale(0)
	if name == corev1.ResourceCPU {
		scale = resource.Milli
	}
	if !fits(q, scale) {
		return int64(q.Sign()) * math.MaxInt64
	}
	return q.ScaledValue(scale)
}

// Millis is [Units] in thousandths.
func Millis(q resource.Quantity) int64 { return Units(corev1.ResourceCPU, q) }

// OutOfRange says why 64 bits cannot hold q of a resource, or of a quota's such as "limits.cpu". It returns "" if they can.
func OutOfRange(name corev1.ResourceName, q resource.Quantity) string {
	cpu := strings.TrimPrefix(strings.TrimPrefix(string(name), "requests."), "limits.") == string(corev1.ResourceCPU)
	switch {
	case cpu && !fits(q, resource.Milli):
		return "out of range: 64 bits hold about 9.2P of cpu, which is counted in millicores"
	case !fits(q, 0), q.Format == resource.BinarySI && q.CmpInt64(math.MaxInt64) == 0: // parsing cuts 8Ei and more down to that
		return "out of range: 64 bits hold less than 8Ei, or about 9.2E"
	}
	return ""
}

func fits(q resource.Quantity, scale resource.Scale) bool {
	const surely = 1e15 // at either scale, whatever the rounding
	return math.Abs(q.AsApproximateFloat64()) < surely ||
		q.Cmp(*resource.NewScaledQuantity(math.MaxInt64, scale)) <= 0 && q.Cmp(*resource.NewScaledQuantity(-math.MaxInt64, scale)) >= 0
}

// Plus adds two amounts, and stops at the most that 64 bits hold.
func Plus(a, b int64) int64 {
	if b > 0 && a > math.MaxInt64-b {
		return math.MaxInt64
	}
	return a + b
}

// Ratio returns a / b as the API server works it out: in thousandths, unless either is too large for that.
func Ratio(a, b resource.Quantity) float64 {
	if fits(a, resource.Milli) && fits(b, resource.Milli) {
		return float64(a.MilliValue()) / float64(b.MilliValue())
	}
	return a.AsApproximateFloat64() / b.AsApproximateFloat64()
}
