package custom

import (
	"maps"
	"slices"
	"strings"
)

// SignOfPods returns the path of a field by which a resource of an unknown kind looks as if it made pods, or "".
func (o Object) SignOfPods() string {
	// A policy describes pods without making any, and so does a template until something refers to it.
	if o.clusterWide() || o.IsAutoscaler() || strings.HasSuffix(o.Kind.Kind, "Policy") || strings.HasSuffix(o.Kind.Kind, "Template") {
		return ""
	}
	spec := o.At("spec")
	if image := spec.At("image"); image.Text() != "" {
		return image.Path
	}
	return signIn(spec)
}

func signIn(f Field) string {
	for _, item := range f.Items() {
		if sign := signIn(item); sign != "" {
			return sign
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.Map())) {
		child := f.Key(key)
		if isSign(key, child) {
			return child.Path
		}
		if sign := signIn(child); sign != "" {
			return sign
		}
	}
	return ""
}

func isSign(key string, f Field) bool {
	switch key {
	case "replicas", "replicaCount", "instances", "numberOfInstances", "size", "clusterSize", "members", "nodes", "nodeCount", "servers", "workers":
		return f.IntOr(0) > 0
	case "containers":
		return f.At("[0].image").Present() || f.At("[0].resources").Present()
	case "container":
		return f.At("image").Present()
	case "resources":
		return slices.ContainsFunc([]string{"requests.cpu", "requests.memory", "limits.cpu", "limits.memory"}, func(path string) bool { return f.At(path).Present() })
	}
	return false
}
