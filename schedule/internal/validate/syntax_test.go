package validate

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The rules themselves are held against real API servers in schedule/admit.
func TestPlainNamesAreValid(t *testing.T) {
	long := strings.Repeat("a", 63)
	names := []string{"", long, long + "a", strings.Repeat(long+".", 4) + "a", strings.Repeat(long+".", 4) + "a/a"}
	for shorter := []string{""}; len(shorter[0]) < 5; {
		var longer []string
		for _, s := range shorter {
			for _, r := range "a0Z-_./ " {
				longer = append(longer, s+string(r))
			}
		}
		names, shorter = append(names, longer...), longer
	}
	for what, c := range map[string]struct {
		plain  func(string) bool
		faults func(string) []string
	}{
		"DNS label":   {plainDNSLabel, validation.IsDNS1123Label},
		"DNS name":    {plainDNSName, validation.IsDNS1123Subdomain},
		"label key":   {plainLabelKey, validation.IsQualifiedName},
		"label value": {plainLabelValue, validation.IsValidLabelValue},
	} {
		if !c.plain("a-0") {
			t.Errorf("a-0 is not a plain %s", what)
		}
		for _, name := range names {
			if c.plain(name) && len(c.faults(name)) > 0 {
				t.Errorf("%q passes as a %s: %v", name, what, c.faults(name))
			}
		}
	}
}
