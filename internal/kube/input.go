package kube

import "slices"

// InputKinds lists the kinds that are read from manifests and clusters. The others
// only record history, and a dump may hold a great many of them.
func InputKinds() []*Kind {
	return slices.DeleteFunc(Kinds(), func(k *Kind) bool { return !k.IsInput() })
}

// IsInput reports whether k, which may be nil, is among [InputKinds].
func (k *Kind) IsInput() bool { return k != nil && k != Event && k != ControllerRevision }
