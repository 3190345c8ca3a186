package v1alpha1

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// hugeExponent would cost the parser minutes.
var hugeExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)

// Quantity reads a Kubernetes quantity, written as a number or as text.
func (x *RawJSON) Quantity() (float64, error) { return ParseQuantity(strings.Trim(x.GetText(), `"`)) }

// ParseQuantity reads a Kubernetes quantity that is not negative.
func ParseQuantity(text string) (float64, error) {
	if len(text) <= 64 && !hugeExponent.MatchString(text) {
		if q, err := resource.ParseQuantity(strings.TrimSpace(text)); err == nil && q.Sign() >= 0 {
			return q.AsFloat64Slow(), nil
		}
	}
	return 0, fmt.Errorf("%.64q is not a quantity, such as 0.5, 500m, 256Mi or 1Gi", text)
}

func (vs *violations) quantity(path string, x *RawJSON) {
	if _, err := x.Quantity(); x != nil && err != nil {
		vs.add(path, "%v", err)
	}
}
