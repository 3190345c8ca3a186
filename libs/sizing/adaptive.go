package sizing

import (
	_ "embed"
	"encoding/json"
	"math"
	"sync"
)

// Hidden is the width of the model's one hidden layer.
const Hidden = 12

// MaxMargin bounds the logarithm of the margin that the model puts on its blend.
const MaxMargin = 0.7

// Model is Adaptive for one resource: a small network that blends the levels of an Observation and
// adds a margin, and a Band that keeps the estimate still. The last weight of each row is its bias.
type Model struct {
	Hidden [Hidden][Inputs + 1]float64
	// Output has a row for each level's share in the blend, and a last one for the margin.
	Output [Levels + 1][Hidden + 1]float64
	Band   Band
}

// Band says how far a forecast may be from the estimate in force before that is changed. Up and
// Down are the logarithm of a width, and its slopes in the Observation's Size and Unrest: a change
// is worth more in a large container, and lasts longer in a calm one.
type Band struct {
	Up, Down [3]float64
	// Pad is the share of the downward width that a new estimate is put above the forecast.
	Pad float64
	// Calm is added to the forecast of a container without Unrest. Its overruns are too rare to be
	// fitted to, and come from steps that nothing foretells.
	Calm float64
}

//go:embed adaptive.json
var fittedJSON []byte

var fitted = sync.OnceValue(func() *[len(Resources)]Model {
	var models [len(Resources)]Model
	if err := json.Unmarshal(fittedJSON, &models); err != nil {
		panic("sizing: adaptive.json: " + err.Error())
	}
	return &models
})

// Pass is a forecast with the steps to it, which fitting needs.
type Pass struct {
	Hidden [Hidden]float64
	Shares [Levels]float64
	// Blend and Margin are logarithms, and add up to that of the forecast.
	Blend, Margin float64
}

// Forecast returns the amount that the model expects to be enough.
func (m *Model) Forecast(o *Observation, p *Pass) float64 {
	for i := range m.Hidden {
		p.Hidden[i] = softsign(affine(m.Hidden[i][:], o.Inputs[:]))
	}
	total := 0.0
	for i := range p.Shares {
		p.Shares[i] = math.Exp(affine(m.Output[i][:], p.Hidden[:]))
		total += p.Shares[i]
	}
	p.Blend = 0
	for i := range p.Shares {
		p.Shares[i] /= total
		p.Blend += p.Shares[i] * o.Levels[i]
	}
	p.Margin = MaxMargin / (1 + math.Exp(-affine(m.Output[Levels][:], p.Hidden[:])))
	return math.Exp(p.Blend + p.Margin)
}

func softsign(x float64) float64 { return x / (1 + math.Abs(x)) }

func affine(weights, inputs []float64) float64 {
	sum := weights[len(inputs)]
	for i, x := range inputs {
		sum += weights[i] * x
	}
	return sum
}

func (o *Observation) width(w [3]float64) float64 {
	return math.Exp(w[0] + w[1]*o.Size + w[2]*(o.Unrest-0.5))
}

// Follow returns the estimate that is in force after a forecast. Following the same forecast
// again changes nothing.
func (b *Band) Follow(o *Observation, forecast, held float64) float64 {
	up, down := o.width(b.Up), o.width(b.Down)
	forecast = max(forecast*(1+b.Calm*(1-o.Unrest)), o.Least)
	if held >= o.Least && forecast <= held*(1+up) && held <= forecast*(1+down) {
		return held
	}
	return forecast * (1 + b.Pad*down)
}

func (m *Model) estimate(o Observation, held Estimate) Estimate {
	forecast := m.Forecast(&o, new(Pass))
	switch amount := m.Band.Follow(&o, forecast, held.Amount); {
	case amount == held.Amount:
		return held
	case o.Least > forecast:
		return Estimate{amount, "enough for a peak that is here or due again"}
	default:
		return Estimate{amount, "the forecast from recent usage, with its margin"}
	}
}
