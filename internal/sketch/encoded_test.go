package sketch

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

type encodable[T any] interface {
	*T
	Merge(from *T) error
	MergeEncoded(d *batch.Decoder) error
	Encode(e *batch.Encoder)
}

// checkMergeEncoded merges parts of all sizes both ways, and then gives it cut bytes.
func checkMergeEncoded[T any, P encodable[T]](t *testing.T, empty T, add func(P, uint64)) {
	t.Helper()
	encoded := func(s P) []byte {
		var e batch.Encoder
		s.Encode(&e)
		return e.Buf
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 12 {
		want, got := P(new(empty)), P(new(empty))
		for range 6 {
			part := P(new(empty))
			for range int(math.Exp(8*r.Float64())) - 1 {
				add(part, uint64(math.Exp(14*r.Float64())))
			}
			whole := encoded(part)
			d := batch.Decoder{Buf: whole}
			if want.Merge(part) != nil || got.MergeEncoded(&d) != nil || d.Err != nil || len(d.Buf) > 0 || !bytes.Equal(encoded(got), encoded(want)) {
				t.Fatalf("%T: merging %d bytes differs from merging their sketch (%v)", empty, len(whole), d.Err)
			}
			d = batch.Decoder{Buf: whole[:r.IntN(len(whole))]}
			if _ = part.MergeEncoded(&d); d.Err == nil {
				t.Fatalf("%T takes bytes that are cut short", empty)
			}
		}
	}
}

func TestMergeEncodedIsMerge(t *testing.T) {
	a := Accuracy{Error: 0.05, Delta: 0.01}
	hll, _ := NewHLL(a)
	checkMergeEncoded(t, hll, func(s *HLL, x uint64) { s.Add(Digest{lo: scramble(x), hi: scramble(^x)}) })
	quantiles, _ := NewQuantiles(a.Error)
	checkMergeEncoded(t, quantiles, func(s *Quantiles, x uint64) { s.Add(float64(x) - 100) })
	for method := SpaceSaving; method <= ByCountSketch; method++ {
		heavy, _ := NewHeavy(method, a)
		checkMergeEncoded(t, heavy, func(s *Heavy, x uint64) {
			if !s.Bump(scramble(x), 1) {
				s.Insert(scramble(x), 1, []byte{byte(x)})
			}
			_ = s.EndRow(1) // it cannot overflow
		})
	}
}
