package mine

import (
	"math/bits"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func randomWords(r *rand.Rand, n int) []uint64 {
	words := make([]uint64, n)
	for i := range words {
		words[i] = [...]uint64{0, ^uint64(0), r.Uint64(), r.Uint64() & r.Uint64()}[r.IntN(4)]
	}
	return words
}

type intersectKernel func(dst, src, pivot []uint64, counts []uint32, lo, hi uint32)

func checkIntersect(t *testing.T, kernel intersectKernel) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		width, n := lineWords*(1+r.IntN(40)), 1+r.IntN(20)
		src, pivot := randomWords(r, n*width), randomWords(r, width)
		lo := uint32(r.IntN(16 * width))
		hi := lo + uint32(r.IntN(8*width))
		want, wantCounts := make([]uint64, len(src)), make([]uint32, n)
		got, gotCounts := make([]uint64, len(src)), make([]uint32, n)
		intersectGo(want, src, pivot, wantCounts, lo, hi)
		kernel(got, src, pivot, gotCounts, lo, hi)
		if !slices.Equal(gotCounts, wantCounts) || !slices.Equal(got, want) {
			t.Fatalf("%d bitmaps of %d words: counts %v, want %v; same bitmaps: %t", n, width, gotCounts, wantCounts, slices.Equal(got, want))
		}
	}
}

func TestIntersect(t *testing.T) { checkIntersect(t, intersect) }

func TestTranspose(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, kernel := range map[string]func([]uint64, int, []uint64, int){"Go": transposeGo, "fastest": transpose} {
		for range 20 {
			in, out := lineWords*(1+r.IntN(5)), lineWords*(1+r.IntN(5))
			src, got, want := randomWords(r, 64*in), make([]uint64, 64*out), make([]uint64, 64*out)
			for line := range 64 {
				for k := range lineWords {
					for word := src[line*in+k]; word != 0; word &= word - 1 {
						want[bits.TrailingZeros64(word)*out+k] |= 1 << line
					}
				}
			}
			if kernel(got, out, src, in); !slices.Equal(got, want) {
				t.Fatalf("%s: wrong with strides %d and %d", name, in, out)
			}
		}
	}
}

func TestExpand(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	for range 500 {
		var f family
		for range 1 + r.IntN(64) {
			f.begin(&f, r.Int64N(LabelLimit), r.Uint32())
		}
		for range r.IntN(familyOptions + 1) {
			f.addOptions([]Label{r.Int64N(LabelLimit)})
		}
		sets := 1 << f.options
		items := 3 + sets*(2*f.size+f.options)/2
		var got, want Itemsets
		for _, out := range []*Itemsets{&got, &want} {
			*out = Itemsets{make([]Label, items, items+lineWords), make([]uint32, sets+2), make([]int64, sets+1)}
			out.Offsets[1] = 3
		}
		expand(&got, 1, &f)
		if expandGo(&want, 1, &f); !reflect.DeepEqual(got, want) {
			t.Fatalf("wrong for %d items and %d options", f.size, f.options)
		}
	}
}

func TestListBits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	for range 200 {
		bitmap, n := randomWords(r, lineWords*(1+r.IntN(10))), 0
		for k := range bitmap {
			bitmap[k] >>= r.IntN(64)
			n += bits.OnesCount64(bitmap[k])
		}
		got, want := make([]uint32, n, n+rowsAtOnce), make([]uint32, n)
		listBits(got, bitmap)
		if listBitsGo(want, bitmap); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
