package expr

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestPowerEqualsThatOfMath(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100000 {
		x := []float64{math.Ldexp(r.Float64(), r.IntN(120)-60), float64(r.IntN(20) - 4)}[r.IntN(2)]
		y := []float64{40*r.Float64() - 20, float64(r.IntN(160)-80) / 4}[r.IntN(2)]
		if got, want := power(x, y), math.Pow(x, y); math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%v ^ %v is %v, want %v", x, y, got, want)
		}
	}
}
