package agg

import (
	"math"
	"math/big"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

func wideFloat(random *batchtest.Source, spread int) float64 {
	switch random.IntN(8) {
	case 0:
		return math.Ldexp(1, random.IntN(2*spread)-spread)
	case 1:
		return math.SmallestNonzeroFloat64 * float64(random.IntN(spread)/100)
	}
	return math.Ldexp(random.Float64()*2-1, random.IntN(2*spread)-spread)
}

func TestExactSumsMatchRationals(t *testing.T) {
	for seed := range uint64(200) {
		random, products := batchtest.New(seed), seed%2 == 0
		spread := []int{1, 60, 200, 1024}[seed/2%4]
		var sum, part exact
		want := new(big.Rat)
		for range 12 {
			x, y, n := wideFloat(random, spread), 1.0, int64(random.Uint64())>>[]int{0, 62, 62}[random.IntN(3)]
			if products {
				y = wideFloat(random, spread)
			}
			part = exact{}
			part.add(x, y, n)
			sum.combine(part.limbs, part.low, false)
			term := new(big.Rat).SetFloat64(x)
			want.Add(want, term.Mul(term, new(big.Rat).SetFloat64(y)).Mul(term, big.NewRat(n, 1)))
			noise := wideFloat(random, spread)
			sum.add(noise, y, 3)
			sum.add(noise, y, -3)
			var e batch.Encoder
			sum.encode(&e)
			part.decode(&batch.Decoder{Buf: e.Buf})
			if got, _ := part.big().Rat(nil); got.Cmp(want) != 0 {
				t.Fatalf("seed %d: got %v, want %v", seed, got, want)
			}
			if rounded, _ := want.Float64(); !products && sum.float() != rounded {
				t.Fatalf("seed %d: rounds to %v, want %v", seed, sum.float(), rounded)
			}
		}
	}
}

func TestExactSumsRoundTiesToEven(t *testing.T) {
	checkWorked(t, []worked{
		{on("sum", floats(0x1p53, 1.0)).signed(1, 1), "9.007199254740992e+15"},
		{on("sum", floats(0x1p53, 1.0, 1e-300)).signed(1, 1, 1), "9.007199254740994e+15"},
		{on("sum", floats(-0x1p53, -3.0, 1e-300)).signed(1, 1, 1), "-9.007199254740994e+15"},
		{on("sum", floats(-0x1p64)).signed(1), "-1.8446744073709552e+19"},
		{on("sum", floats(math.MaxFloat64)).signed(2), "+Inf"},
	})
}

func TestInt128MatchesBigIntegers(t *testing.T) {
	random := batchtest.New(1)
	draw := func() int64 { return int64(random.Uint64()) >> random.IntN(64) }
	for range 2000 {
		x, y, z, n := draw(), draw(), draw(), draw()|1
		got, want := times(x, y).plus(widen(z).negated()), new(big.Int).Mul(big.NewInt(x), big.NewInt(y))
		want.Sub(want, big.NewInt(z))
		q, left := got.divided(n)
		wantQ, wantLeft := new(big.Int).QuoRem(want, big.NewInt(n), new(big.Int))
		if _, fits := got.narrow(); got.big().Cmp(want) != 0 || fits != want.IsInt64() || q.big().Cmp(wantQ) != 0 || left != wantLeft.Int64() {
			t.Fatalf("(%d x %d - %d) / %d", x, y, z, n)
		}
	}
}
