package schedule

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"github.com/podfit/podfit/internal/kube"
)

// A Version is the Kubernetes release whose behaviour to follow.
// The zero Version means that none was chosen.
type Version struct {
	minor, patch int
}

var versionSyntax = regexp.MustCompile(`^v?1\.([1-9]\d{0,3})(?:\.(\d{1,4}))?(?:[-+].*)?$`)

// ParseVersion reads "1.34", "v1.34.1" or a vendor's "v1.34.1-eks-473151a".
// A minor version alone means its latest patch. Versions that podfit does not
// follow are read too: see [Version.Nearest].
func ParseVersion(s string) (Version, error) {
	m := versionSyntax.FindStringSubmatch(s)
	if m == nil {
		return Version{}, fmt.Errorf("%q is not a Kubernetes version: write it like 1.34 or v1.34.3", s)
	}
	v := Version{patch: kube.LatestPatch}
	v.minor, _ = strconv.Atoi(m[1]) // the pattern admits only short digit strings
	if m[2] != "" {
		v.patch, _ = strconv.Atoi(m[2])
	}
	return v, nil
}

// Versions lists the minor versions that podfit follows, oldest first.
func Versions() []Version {
	var all []Version
	for minor := kube.OldestMinor; minor <= kube.NewestMinor; minor++ {
		all = append(all, Version{minor, kube.LatestPatch})
	}
	return all
}

// Nearest returns the version that podfit follows in place of v: v itself if it
// is among [Versions], else the nearer end of that range, and 1.34 for the zero Version.
func (v Version) Nearest() Version {
	switch {
	case v == Version{}:
		return Version{kube.DefaultMinor, kube.LatestPatch}
	case v.minor < kube.OldestMinor:
		return Version{kube.OldestMinor, kube.LatestPatch}
	case v.minor > kube.NewestMinor:
		return Version{kube.NewestMinor, kube.LatestPatch}
	}
	return v
}

// Minor returns 34 for 1.34.3.
func (v Version) Minor() int { return v.minor }

// Patch returns 3 for 1.34.3, and -1 for 1.34, which means the latest patch.
func (v Version) Patch() int { return v.patch }

// Compare orders versions by age, as [cmp.Compare] does numbers.
func (v Version) Compare(w Version) int {
	// As unsigned, the latest patch sorts after every numbered one.
	return cmp.Or(cmp.Compare(v.minor, w.minor), cmp.Compare(uint(v.patch), uint(w.patch)))
}

// String returns "1.34" or "1.34.3", and "" for the zero Version.
func (v Version) String() string {
	switch {
	case v == Version{}:
		return ""
	case v.patch == kube.LatestPatch:
		return fmt.Sprintf("1.%d", v.minor)
	}
	return fmt.Sprintf("1.%d.%d", v.minor, v.patch)
}
