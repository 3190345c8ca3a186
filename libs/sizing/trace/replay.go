package trace

import "keelson.dev/keelson/libs/sizing"

const (
	hour = 3600
	day  = 24 * hour
)

// Recommender is what a replay drives. It serves one series.
type Recommender interface {
	Add(Sample)
	// Request returns what to reserve from now on, or 0 if it cannot say.
	Request(sizing.Resource) float64
}

// Requests has the request in force in each hour of a series.
type Requests [len(sizing.Resources)][]float64

// Hour returns when the i-th whole hour after the series' first sample begins.
func (s Series) Hour(i int) int64 { return (s.Samples[0].Time/hour + 1 + int64(i)) * hour }

// Hours returns how many whole hours begin after the first sample, and no later than the last.
func (s Series) Hours() int {
	return int(s.Samples[len(s.Samples)-1].Time/hour - s.Samples[0].Time/hour)
}

// Replay asks for requests at each whole hour, having added the earlier samples only. The
// recommender is left with all samples.
func Replay(s Series, rec Recommender) (requests Requests) {
	i := 0
	for _, sample := range s.Samples {
		for ; s.Hour(i) <= sample.Time; i++ {
			for _, r := range sizing.Resources {
				requests[r] = append(requests[r], rec.Request(r))
			}
		}
		rec.Add(sample)
	}
	return requests
}

// Keelson is the Recommender that advises as the service does for a pod with one container and a
// policy that sets nothing.
type Keelson struct {
	sizing.Estimator
	History sizing.History
	held    [len(sizing.Resources)]sizing.Estimate
}

// New returns a Keelson with an algorithm's defaults.
func New(a sizing.Algorithm) *Keelson { return &Keelson{Estimator: sizing.Estimator{Algorithm: a}} }

// Add implements Recommender.
func (k *Keelson) Add(s Sample) {
	for _, r := range sizing.Resources {
		k.History.Add(r, s.Time, s.Usage[r])
	}
}

// Request implements Recommender.
func (k *Keelson) Request(r sizing.Resource) float64 {
	if k.held[r] = k.Estimate(&k.History, r, k.held[r]); k.held[r].Amount == 0 {
		return 0
	}
	return r.Request(k.held[r].Amount, k.Algorithm.Buffer(r), r.Floor())
}
