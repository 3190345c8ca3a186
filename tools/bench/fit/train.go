package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"keelson.dev/keelson/libs/sizing"
)

const (
	batch, batches = 256, 600
	weightDecay    = 0.03
)

// trainer fits the network by stochastic gradient descent, with Adam's steps.
type trainer struct {
	model, gradient sizing.Model
	lessons         []*lesson
	// odds has, for each lesson, the running sum of each series' chance to be drawn. Large series
	// carry most of the cost, and are drawn more often and weighed less to steady the gradient.
	odds         [][]float64
	mean, square []float64
	steps        float64
	rand         *rand.Rand
}

func weights(m *sizing.Model) (all []*float64) {
	for i := range m.Hidden {
		for j := range m.Hidden[i] {
			all = append(all, &m.Hidden[i][j])
		}
	}
	for i := range m.Output {
		for j := range m.Output[i] {
			all = append(all, &m.Output[i][j])
		}
	}
	return all
}

func newTrainer(lessons []*lesson) *trainer {
	t := &trainer{lessons: lessons, rand: rand.New(rand.NewPCG(1, 1))}
	for _, w := range weights(&t.model) {
		*w = 0.2 * t.rand.NormFloat64()
		t.mean, t.square = append(t.mean, 0), append(t.square, 0)
	}
	t.model.Output[sizing.Levels][sizing.Hidden] = -1.5
	for _, l := range lessons {
		odds := []float64{0}
		for i, s := range l.peers {
			odds = append(odds, odds[i]+0.5/float64(len(l.peers))+0.5*s.Reserved/l.peer.Reserved)
		}
		t.odds = append(t.odds, odds)
	}
	return t
}

func (t *trainer) train(rate float64) {
	values, slopes := weights(&t.model), weights(&t.gradient)
	for range batches {
		t.gradient = sizing.Model{}
		for i := range batch {
			t.draw(i % len(t.lessons))
		}
		t.steps++
		meanBias, squareBias := 1-math.Pow(0.9, t.steps), 1-math.Pow(0.999, t.steps)
		for i, w := range values {
			g := *slopes[i] / batch
			t.mean[i] += 0.1 * (g - t.mean[i])
			t.square[i] += 0.001 * (g*g - t.square[i])
			*w -= rate * (t.mean[i]/meanBias/(math.Sqrt(t.square[i]/squareBias)+1e-8) + weightDecay**w)
		}
	}
}

func (t *trainer) draw(lesson int) {
	l, odds := t.lessons[lesson], t.odds[lesson]
	n, _ := slices.BinarySearch(odds[1:len(odds)-1], t.rand.Float64())
	i := t.rand.IntN(len(l.moments[n]))
	// The first day is left out, as the service gives no advice in it.
	if m := &l.moments[n][i]; m.known && len(m.future) > 0 && i >= 24 {
		var pass sizing.Pass
		slope := l.slope(m, t.model.Forecast(&m.Observation, &pass))
		t.backward(&m.Observation, &pass, slope/(odds[n+1]-odds[n]))
	}
}

// slope is that of a moment's cost in the logarithm of its forecast.
func (l *lesson) slope(m *moment, forecast float64) float64 {
	aim, series := aims[l.resource], float64(len(l.peers))
	var reserve, over, unserved float64
	if forecast > max(l.resource.Floor(), m.Least) {
		reserve = forecast/l.peer.Reserved + aim.typical/series
	}
	y := math.Log(max(forecast, l.resource.Floor(), m.Least))
	for _, x := range m.future {
		z := (x - y) / aim.blur
		if z < -12 {
			break
		}
		over += 0.5 / aim.blur / ((1 + z*z) * math.Sqrt(1+z*z))
		if z > 0 {
			unserved += forecast
		}
	}
	over /= series * l.overRate(l.peer)
	unserved /= l.peer.Used * l.peer.UnservedPercent() / 100
	return reserve - (l.overPrice*over+l.unservedPrice*unserved)/float64(len(m.future))
}

func (t *trainer) backward(o *sizing.Observation, p *sizing.Pass, slope float64) {
	var hidden [sizing.Hidden]float64
	for i := range t.model.Output {
		g := slope * p.Margin * (1 - p.Margin/sizing.MaxMargin)
		if i < sizing.Levels {
			g = slope * p.Shares[i] * (o.Levels[i] - p.Blend)
		}
		accumulate(t.gradient.Output[i][:], p.Hidden[:], g)
		for j := range hidden {
			hidden[j] += g * t.model.Output[i][j]
		}
	}
	for j, g := range hidden {
		flat := 1 - math.Abs(p.Hidden[j])
		accumulate(t.gradient.Hidden[j][:], o.Inputs[:], g*flat*flat)
	}
}

func accumulate(row, inputs []float64, g float64) {
	for i, x := range inputs {
		row[i] += g * x
	}
	row[len(inputs)] += g
}
