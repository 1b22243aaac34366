package sketch

import (
	"math"
	"math/bits"
	"strings"

	"github.com/twmb/murmur3"

	"github.com/riffledb/riffle/internal/batch"
)

// The hash functions in this file are frozen, because stored sketches depend on them.

const golden = 0x9e3779b97f4a7c15

// scramble steps a SplitMix64 generator.
func scramble(x uint64) uint64 {
	x += golden
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Digest is the 128-bit MurmurHash3 of a value, under the seed of Apache DataSketches.
type Digest struct{ lo, hi uint64 }

const digestSeed = 9001

// digestWord is the digest of eight little-endian bytes.
func digestWord(x uint64) Digest {
	b := uint64(digestSeed ^ 8)
	a := b ^ bits.RotateLeft64(x*0x87c37b91114253d5, 31)*0x4cf5ad432745937f + b
	a, b = avalanche(a), avalanche(a+b)
	return Digest{a + b, a + 2*b}
}

func avalanche(x uint64) uint64 {
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}

// floatBits gives the numbers that compare as equal the same bits.
func floatBits(x float64) uint64 {
	if math.IsNaN(x) {
		return 0x7ff8 << 48
	}
	return math.Float64bits(x + 0)
}

// decimalBits returns the bits of the DOUBLE that a DECIMAL stands for, unless it
// has too many digits for those to tell it from its neighbours.
func decimalBits(x int64, scale uint8) uint64 {
	if x <= -1e15 || x >= 1e15 {
		return uint64(x)
	}
	return floatBits(float64(x) / float64(batch.Pow10(int(scale))))
}

// Hasher hashes columns. A result is valid until the next call, and is arbitrary under a NULL.
type Hasher struct {
	digests []Digest
	keys    []uint64
}

// Bytes returns the memory held.
func (h *Hasher) Bytes() int { return 16*cap(h.digests) + 8*cap(h.keys) }

// Digests hashes integers, numbers and strings as DataSketches does.
func (h *Hasher) Digests(v *batch.Vector) []Digest {
	h.digests = batch.Sized(h.digests, v.Len())
	out := h.digests
	switch layout := v.Type.Kind.Layout(); {
	case v.Type.Kind == batch.Decimal:
		for i, x := range v.Ints {
			out[i] = digestWord(decimalBits(x, v.Type.Scale))
		}
	case layout == batch.InInts:
		for i, x := range v.Ints {
			out[i] = digestWord(uint64(x))
		}
	case layout == batch.InFloats:
		for i, x := range v.Floats {
			out[i] = digestWord(floatBits(x))
		}
	case layout == batch.InData:
		for i := range out {
			out[i].lo, out[i].hi = murmur3.SeedSum128(digestSeed, digestSeed, v.Text(i))
		}
	default:
		for i, key := range h.Keys(v) {
			out[i] = digestWord(key)
		}
	}
	return out
}

// Keys gives each value 64 bits that stand for it. Equal values of one Domain get
// equal keys: 1, 1.0 and 1.00 do, whatever their types.
func (h *Hasher) Keys(v *batch.Vector) []uint64 {
	if !v.Type.Kind.Numeric() {
		h.keys = batch.Hash(h.keys, []*batch.Vector{v}, v.Len())
		return h.keys
	}
	const fraction = 0x5851f42d4c957f2d // sets the bits of a DOUBLE apart from the integer with the same bits
	h.keys = batch.Sized(h.keys, v.Len())
	unit := batch.Pow10(int(v.Type.Scale))
	for i, x := range v.Ints {
		switch {
		case unit == 1:
			h.keys[i] = scramble(uint64(x))
		case x%unit == 0:
			h.keys[i] = scramble(uint64(x / unit))
		default:
			h.keys[i] = scramble(decimalBits(x, v.Type.Scale)) ^ fraction
		}
	}
	for i, x := range v.Floats {
		if x == math.Trunc(x) && math.Abs(x) < 1<<63 {
			h.keys[i] = scramble(uint64(int64(x)))
		} else {
			h.keys[i] = scramble(floatBits(x)) ^ fraction
		}
	}
	return h.keys
}

// Domain names the values whose Keys may be compared with those of type t.
func Domain(t batch.Type) string {
	if t.Kind.Numeric() {
		return "numbers"
	}
	return shapeOf(t)
}

// shapeOf spells a type without the names of its fields.
func shapeOf(t batch.Type) string {
	switch t.Kind {
	case batch.Array:
		return shapeOf(*t.Elem) + "[]"
	case batch.Row:
		parts := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			parts[i] = shapeOf(f.Type)
		}
		return "ROW(" + strings.Join(parts, ", ") + ")"
	}
	return t.String()
}
