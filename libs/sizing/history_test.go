package sizing

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

type sample struct {
	r      Resource
	at     int64
	amount float64
}

var samples = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) sample {
	r := rapid.SampledFrom(Resources[:]).Draw(t, "resource")
	return sample{r, rapid.Int64Range(0, 20*24*hour).Draw(t, "at"), rapid.Float64Range(0, r.Limit()).Draw(t, "amount")}
}), 1, 60)

func historyOf(all []sample) *History {
	h := &History{}
	for _, s := range all {
		h.Add(s.r, s.at, s.amount)
	}
	return h
}

func TestOrderRepeatsAndStorageChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := samples.Draw(t, "samples")
		cut := rapid.IntRange(0, len(all)).Draw(t, "cut")
		data, _ := historyOf(all[:cut]).MarshalBinary()
		var restored History
		if err := restored.UnmarshalBinary(data); err != nil {
			t.Fatal(err)
		}
		for _, s := range rapid.Permutation(all[cut/2:]).Draw(t, "again") {
			restored.Add(s.r, s.at, s.amount)
		}
		if !reflect.DeepEqual(&restored, historyOf(all)) {
			t.Fatal("the histories differ")
		}
		if new(History).UnmarshalBinary(data[:len(data)-1]) == nil {
			t.Fatal("a history that was cut short was read")
		}
	})
}

func TestAnAmountIsRoundedUpByATenthOfAPercentAtMost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amount := rapid.Float64Range(0.0001, Memory.Limit()).Draw(t, "amount")
		if got := encode(amount).amount(); got < amount*(1-1e-7) || got > amount*1.001 {
			t.Fatalf("%g became %g", amount, got)
		}
	})
}

func TestQuantileAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := window(rapid.SliceOfN(rapid.Map(rapid.IntRange(1, 700), func(n int) code { return code(n) }), 1, 300).Draw(t, "codes"))
		percent := rapid.IntRange(1, 100).Draw(t, "percent")
		want := slices.Sorted(slices.Values(w))[(percent*len(w)+99)/100-1].amount()
		if got := append(w, 0, 0).quantile(float64(percent) / 100); got != want {
			t.Fatalf("got %g, want %g", got, want)
		}
	})
}

func TestWhatIsNoAmountIsPassedOver(t *testing.T) {
	var h History
	for _, amount := range []float64{math.NaN(), math.Inf(1), -1, 2e6} {
		if h.Add(CPU, hour, amount) {
			t.Errorf("%g was taken", amount)
		}
	}
	if got := (Estimator{}).Estimate(&h, CPU, Estimate{}); got != (Estimate{}) {
		t.Errorf("an empty history gave %v", got)
	}
}

func TestEstimatesAreSoundAndSettle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := samples.Draw(t, "samples")
		h, r, e := historyOf(all), all[0].r, Estimator{Algorithm: rapid.SampledFrom(Algorithms).Draw(t, "algorithm")}
		first := e.Estimate(h, r, Estimate{Amount: rapid.Float64Range(0, r.Limit()).Draw(t, "held")})
		if !(first.Amount > 0 && first.Amount < math.MaxFloat32) || (r == Memory && first.Amount < h.Latest(r)) {
			t.Fatalf("estimated %g with %g in use", first.Amount, h.Latest(r))
		}
		if again := e.Estimate(h, r, first); again != first {
			t.Fatalf("%v became %v without a new sample", first, again)
		}
	})
}
