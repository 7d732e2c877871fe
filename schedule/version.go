package schedule

import (
	"fmt"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/store"
)

// A Version is the Kubernetes release whose behaviour to follow.
// The zero Version means that none was chosen.
type Version struct {
	v store.Version
}

// ParseVersion reads "1.34", "v1.34.1" or a vendor's "v1.34.1-eks-473151a".
// A minor version alone means its latest patch. Versions that podfit does not
// follow are read too: see [Version.Nearest].
func ParseVersion(s string) (Version, error) {
	v, ok := store.ParseVersion(s)
	if !ok {
		return Version{}, fmt.Errorf("%q is not a Kubernetes version: write it like 1.34 or v1.34.3", s)
	}
	return Version{v}, nil
}

// Versions lists the minor versions that podfit follows, oldest first.
func Versions() []Version {
	var all []Version
	for minor := kube.OldestMinor; minor <= kube.NewestMinor; minor++ {
		all = append(all, Version{store.Version{Minor: minor, Patch: kube.LatestPatch}})
	}
	return all
}

// Nearest returns the version that podfit follows in place of v: v itself if it
// is among [Versions], else the nearer end of that range, and 1.34 for the zero Version.
func (v Version) Nearest() Version { return Version{v.v.Nearest()} }

// Minor returns 34 for 1.34.3.
func (v Version) Minor() int { return v.v.Minor }

// Patch returns 3 for 1.34.3, and -1 for 1.34, which means the latest patch.
func (v Version) Patch() int { return v.v.Patch }

// Compare orders versions by age, as [cmp.Compare] does numbers.
func (v Version) Compare(w Version) int { return v.v.Compare(w.v) }

// String returns "1.34" or "1.34.3", and "" for the zero Version.
func (v Version) String() string {
	switch {
	case v == Version{}:
		return ""
	case v.Patch() == kube.LatestPatch:
		return fmt.Sprintf("1.%d", v.Minor())
	}
	return fmt.Sprintf("1.%d.%d", v.Minor(), v.Patch())
}
