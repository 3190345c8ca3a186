package v1alpha1

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Violation is one fault in an object.
type Violation struct {
	// Path leads to the field, by JSON names, map keys and list indexes.
	Path  []string
	Cause string
}

// String returns the fault as "spec.ips[2]: cause".
func (v Violation) String() string {
	var b strings.Builder
	for _, step := range v.Path {
		switch _, err := strconv.Atoi(step); {
		case err == nil:
			b.WriteString("[" + step + "]")
		case b.Len() > 0:
			b.WriteString("." + step)
		default:
			b.WriteString(step)
		}
	}
	if b.Len() == 0 {
		return v.Cause
	}
	return b.String() + ": " + v.Cause
}

// Checker is a message with rules beyond its schema. Every one inside an object is asked, and
// gives paths that start at itself.
type Checker interface{ Check() []Violation }

// violations collects what a Check finds.
type violations []Violation

// add takes the path with dots between its steps.
func (vs *violations) add(path, format string, args ...any) {
	*vs = append(*vs, Violation{Path: strings.Split(path, "."), Cause: fmt.Sprintf(format, args...)})
}

// addAll takes the answer of one of Kubernetes' validation functions.
func (vs *violations) addAll(path, value string, causes []string) {
	if len(causes) > 0 {
		vs.add(path, "%.300q: %s", value, causes[0])
	}
}

func (vs *violations) objectName(path, name string) {
	if name != "" {
		vs.addAll(path, name, validation.IsDNS1123Subdomain(name))
	}
}

func (vs *violations) addresses(path string, addresses []string) {
	seen := make(map[netip.Addr]bool, len(addresses))
	for i, text := range addresses {
		addr, err := netip.ParseAddr(text)
		switch at := path + "." + strconv.Itoa(i); {
		case err != nil || addr.Zone() != "" || addr.Is4In6():
			vs.add(at, "%.100q is not an IP address, such as 192.0.2.1 or 2001:db8::1", text)
		case seen[addr]:
			vs.add(at, "%s is listed twice", text)
		}
		seen[addr] = true
	}
}
