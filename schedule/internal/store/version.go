package store

import (
	"cmp"
	"regexp"
	"strconv"

	"github.com/podfit/podfit/internal/kube"
)

// A Version is a Kubernetes version, or none if it is zero. Package schedule's Version documents the methods.
type Version struct {
	Minor, Patch int
}

var versionSyntax = regexp.MustCompile(`^v?1\.([1-9]\d{0,3})(?:\.(\d{1,4}))?(?:[-+].*)?$`)

// ParseVersion reads a version, and reports whether s is one.
func ParseVersion(s string) (Version, bool) {
	m := versionSyntax.FindStringSubmatch(s)
	if m == nil {
		return Version{}, false
	}
	v := Version{Patch: kube.LatestPatch}
	v.Minor, _ = strconv.Atoi(m[1]) // the pattern admits only short digit strings
	if m[2] != "" {
		v.Patch, _ = strconv.Atoi(m[2])
	}
	return v, true
}

// Nearest returns the version that is followed in place of v.
func (v Version) Nearest() Version {
	switch {
	case v == Version{}:
		return Version{kube.DefaultMinor, kube.LatestPatch}
	case v.Minor < kube.OldestMinor:
		return Version{kube.OldestMinor, kube.LatestPatch}
	case v.Minor > kube.NewestMinor:
		return Version{kube.NewestMinor, kube.LatestPatch}
	}
	return v
}

// Compare orders versions by age.
func (v Version) Compare(w Version) int {
	// As unsigned, the latest patch sorts after every numbered one.
	return cmp.Or(cmp.Compare(v.Minor, w.Minor), cmp.Compare(uint(v.Patch), uint(w.Patch)))
}

// SetVersion chooses the version to follow: if it is zero, the nodes' newest.
func (c *Store) SetVersion(v Version) {
	c.chosen = v
	c.settleVersion()
}

func (c *Store) settleVersion() {
	v := c.chosen
	if v == (Version{}) {
		for kubelet := range c.Nodes.kubelets.All() {
			if kubelet.Compare(v) > 0 {
				v = kubelet
			}
		}
	}
	if v == (Version{}) {
		v = v.Nearest()
	}
	if v == c.Version {
		return
	}
	before, followed := c.Rules, v.Nearest()
	c.Version, c.Rules = v, new(kube.BehaviourOf(followed.Minor, followed.Patch))
	if before != nil && before.Accounting != c.Rules.Accounting {
		c.remeasurePods()
	}
}
