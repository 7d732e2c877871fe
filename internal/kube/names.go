package kube

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	suffixLength = 5
	// MaxNamePrefix is how much of a generateName is kept.
	MaxNamePrefix = validation.DNS1123LabelMaxLength - suffixLength
	// The characters of a generated name: no vowels, so no words.
	alphabet = "bcdfghjklmnpqrstvwxz2456789"
)

// GeneratedName returns the n-th name that generateName gives for prefix: five characters
// that look random are appended, and depend only on seed and n. For one seed, the
// first 14 million names all differ.
func GeneratedName(prefix, seed string, n int) string { return GeneratedNames(prefix, seed)(n) }

// GeneratedNames is [GeneratedName] for many n.
func GeneratedNames(prefix, seed string) func(n int) string {
	start := uint64(digest(seed))
	return func(n int) string { return nameFrom(prefix, start, n) }
}

func nameFrom(prefix string, start uint64, n int) string {
	const (
		radix  = uint64(len(alphabet))
		space  = radix * radix * radix * radix * radix
		stride = 8_868_113 // coprime to space, so the walk visits every suffix
	)
	v := (start + uint64(n)%space*stride) % space
	var suffix [suffixLength]byte
	for i := range suffix {
		suffix[i], v = alphabet[v%radix], v/radix
	}
	return Clip(prefix, MaxNamePrefix) + string(suffix[:])
}

// UID returns a UUID that depends only on seed.
func UID(seed string) types.UID {
	b := sha256.Sum256([]byte(seed))
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80 // version 4, variant 1
	h := hex.EncodeToString(b[:16])
	return types.UID(h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:])
}

// Hash returns a value in the style of pod-template-hash that depends only on
// seed and on the number of collisions met so far.
func Hash(seed string, collisions int) string {
	return rand.SafeEncodeString(strconv.FormatUint(uint64(digest(seed+"#"+strconv.Itoa(collisions))), 10))
}

// TemplateHash returns the [Hash] of a template. It is not the value that a
// cluster would compute, which depends on the controller's build.
func TemplateHash(template *corev1.PodTemplateSpec, collisions int) string {
	text, _ := json.Marshal(template) // API types always encode
	return Hash(string(text), collisions)
}

// RevisionName returns the name of a workload's revision: for a Deployment, its ReplicaSet's.
func RevisionName(workload, hash string) string {
	return Clip(workload, validation.DNS1123SubdomainMaxLength-len(hash)-1) + "-" + hash
}

func digest(seed string) uint32 {
	sum := sha256.Sum256([]byte(seed))
	return binary.BigEndian.Uint32(sum[:])
}

// Clip shortens a name to at most n bytes that a dash may follow.
func Clip(name string, n int) string {
	if len(name) <= n {
		return name
	}
	return strings.TrimRight(name[:n], ".")
}

// CheckNamespace refuses a name that no namespace can have, which would select nothing. "" names none, and passes.
func CheckNamespace(name string) error {
	if name == "" || len(validation.IsDNS1123Label(name)) == 0 {
		return nil
	}
	return fmt.Errorf("no namespace can be called %+.80q: give one name, of at most %d lower-case letters, digits and inner dashes",
		name, validation.DNS1123LabelMaxLength)
}
