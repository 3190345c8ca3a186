package sizing

import "math"

// window is a run of slots with the newest last. Its statistics are 0 if it has no sample.
type window []code

// last returns the newest n slots.
func (w window) last(n int) window { return w[max(0, len(w)-n):] }

// around returns the slots from before to after the moment that is so many slots ago.
func (w window) around(ago, before, after int) window {
	return w[:len(w)-ago+after].last(before + after)
}

func (w window) peak() float64 {
	var top code
	for _, c := range w {
		top = max(top, c)
	}
	return top.amount()
}

// quantile returns the least sample that a share q of the samples do not exceed.
func (w window) quantile(q float64) float64 { return w.decayedQuantile(q, 1) }

// decayedQuantile is quantile with each slot weighing decay times the one after it. It selects by
// the high byte and then by the low one, which is far quicker than sorting.
func (w window) decayedQuantile(q, decay float64) float64 {
	var high, low [256]float64
	total, weight := 0.0, 1.0
	for i := len(w) - 1; i >= 0; i, weight = i-1, weight*decay {
		if w[i] != 0 {
			high[w[i]>>8] += weight
			total += weight
		}
	}
	if total == 0 {
		return 0
	}
	top, spare := fromTop(&high, (1-q)*total*(1+1e-9))
	weight = 1
	for i := len(w) - 1; i >= 0; i, weight = i-1, weight*decay {
		if w[i]>>8 == top && w[i] != 0 {
			low[w[i]&0xff] += weight
		}
	}
	bottom, _ := fromTop(&low, spare)
	return (top<<8 | bottom).amount()
}

// fromTop passes over the highest buckets while their weight fits in spare, and returns the next.
func fromTop(buckets *[256]float64, spare float64) (at code, left float64) {
	for i := len(buckets) - 1; i >= 0; i-- {
		if buckets[i] > 0 {
			if at, left = code(i), spare; buckets[i] > spare {
				break
			}
			spare -= buckets[i]
		}
	}
	return at, left
}

// sustained returns the highest level that half of an hour's slots of CPU reach.
func (w window) sustained() (level float64) {
	for ; len(w) >= perHour; w = w[perHour/2:] {
		level = math.Max(level, w[:perHour].quantile(0.55))
	}
	return level
}
