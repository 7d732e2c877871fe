package validate

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// apimachinery checks names with regular expressions, which would be most of the cost of
// admitting a pod. The tests here pass the usual names quickly. They never judge a name
// invalid: what they do not pass goes to apimachinery.

// plain reports whether s is short, starts and ends with a lower-case letter or
// a digit, and has only those and the characters of inner between.
func plain(s, inner string) bool {
	if s == "" || len(s) > validation.DNS1123LabelMaxLength {
		return false
	}
	for i := range len(s) {
		if b := s[i]; (b < 'a' || b > 'z') && (b < '0' || b > '9') && (i == 0 || i == len(s)-1 || strings.IndexByte(inner, b) < 0) {
			return false
		}
	}
	return true
}

func plainDNSLabel(s string) bool { return plain(s, "-") }

func plainDNSName(s string) bool {
	for part := range strings.SplitSeq(s, ".") {
		if !plainDNSLabel(part) {
			return false
		}
	}
	return len(s) <= validation.DNS1123SubdomainMaxLength
}

func plainLabelValue(s string) bool { return s == "" || plain(s, "-_.") }

func plainLabelKey(s string) bool {
	prefix, name, prefixed := strings.Cut(s, "/")
	if !prefixed {
		return plain(s, "-_.")
	}
	return plainDNSName(prefix) && plain(name, "-_.")
}

func plainLabels(labels map[string]string) bool {
	for key, value := range labels {
		if !plainLabelKey(key) || !plainLabelValue(value) {
			return false
		}
	}
	return true
}

// plainMetadata reports whether the metadata of a namespaced object is no more than a plain name, labels and owners.
func plainMetadata(meta metav1.Object) bool {
	return plainDNSLabel(meta.GetName()) && plainDNSLabel(meta.GetNamespace()) && plainLabels(meta.GetLabels()) &&
		(meta.GetGenerateName() == "" || plainDNSLabel(strings.TrimSuffix(meta.GetGenerateName(), "-"))) && meta.GetGeneration() >= 0 &&
		len(meta.GetAnnotations())+len(meta.GetFinalizers())+len(meta.GetManagedFields()) == 0
}
