package kube

import (
	"math"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestUnitsNeverWrap(t *testing.T) {
	for _, c := range []struct {
		name     corev1.ResourceName
		quantity string
		units    int64
		inRange  bool
	}{
		{"memory", "1500m", 2, true},
		{"memory", "7Ei", 7 << 60, true},
		{"memory", "9223372036854775806.5", math.MaxInt64, true},
		{"storage", "9223372036854775807", math.MaxInt64, true}, // how drivers publish "no limit"
		{"memory", "9223372036854775808", math.MaxInt64, false},
		{"memory", "8Ei", math.MaxInt64, false},
		{"memory", "18446744073709551617", math.MaxInt64, false},
		{"memory", "1e99", math.MaxInt64, false},
		{"memory", "-10E", -math.MaxInt64, false},
		{"cpu", "9P", 9e18, true},
		{"cpu", "9223372036854775807m", math.MaxInt64, true},
		{"cpu", "9223372036854776", math.MaxInt64, false},
		{"example.com/cpu", "10P", 1e16, true},
	} {
		q := resource.MustParse(c.quantity)
		if units, why := Units(c.name, q), OutOfRange(c.name, q); units != c.units || (why == "") != c.inRange {
			t.Errorf("%s %s: %d, %q", c.name, c.quantity, units, why)
		}
	}
}
