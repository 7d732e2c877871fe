package words

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// These limits keep the arithmetic on a quantity short: 1e-999999999 would take minutes to parse.
const maxQuantityBytes, maxExponentDigits = 64, 2

var byteUnit = regexp.MustCompile(`^([\d.]+) ?(?i:([kmgt])(?:i?b|i))$`)

// ParseQuantity reads a quantity that a person typed, and says how to mend a bad one.
func ParseQuantity(s string) (resource.Quantity, error) {
	s = strings.TrimSpace(s)
	_, exponent, _ := strings.Cut(strings.ToLower(s), "e")
	exponent = strings.TrimLeft(exponent, "+-0")
	if len(s) > maxQuantityBytes || len(exponent) > maxExponentDigits && strings.Trim(exponent, "0123456789") == "" {
		return resource.Quantity{}, fmt.Errorf("the quantity %.*q is out of range", maxQuantityBytes, s)
	}
	quantity, err := resource.ParseQuantity(s)
	if err == nil {
		return quantity, nil
	}
	if m := byteUnit.FindStringSubmatch(s); m != nil {
		return quantity, fmt.Errorf("%q is not a quantity; did you mean %s%si?", s, m[1], strings.ToUpper(m[2]))
	}
	return quantity, fmt.Errorf("%q is not a quantity; write it like 2, 0.5, 500m or 512Mi", s)
}
