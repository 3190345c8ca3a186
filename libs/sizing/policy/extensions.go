package policy

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/sizing"
)

var extensions = map[string]struct {
	least, most    float64
	percentileOnly bool
	set            func(*Policy, float64)
}{
	"minHistoryHours": {0, 168, false, func(p *Policy, v float64) { p.MinHistory = hours(v) }},
	"cpuPercentile":   {50, 100, true, func(p *Policy, v float64) { p.CPUPercentile = v }},
	"decayHalfLife":   {1, 8760, true, func(p *Policy, v float64) { p.HalfLife = hours(v) }},
}

func hours(n float64) time.Duration { return time.Duration(n * float64(time.Hour)) }

func (p *Policy) extend(given map[string]*v1alpha1.RawJSON) error {
	const reason, at = "ExtensionsUnsupported", "spec.resourcePolicy.algorithmPolicy.extensions"
	p.MinHistory = 24 * time.Hour
	for _, name := range slices.Sorted(maps.Keys(given)) {
		e, known := extensions[name]
		value, err := strconv.ParseFloat(strings.Trim(given[name].GetText(), `"`), 64)
		switch {
		case !known:
			return fault(reason, "%s: %.100q is not one of %s", at, name, strings.Join(slices.Sorted(maps.Keys(extensions)), ", "))
		case e.percentileOnly && p.Algorithm != sizing.Percentile:
			return fault(reason, "%s.%s: is a setting of percentile, not of %s", at, name, p.Algorithm)
		case err != nil || !(value >= e.least && value <= e.most):
			return fault(reason, "%s.%s: must be a number from %g to %g, not %.100s", at, name, e.least, e.most, given[name].GetText())
		}
		e.set(p, value)
	}
	return nil
}
