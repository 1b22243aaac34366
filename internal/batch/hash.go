package batch

import (
	"math"

	"github.com/zeebo/xxh3"
)

// Hash returns a hash of each of the first n rows of cols, reusing hashes if it
// can. Rows that Compare as equal hash alike. The function is frozen, because
// stored summaries depend on it.
func Hash(hashes []uint64, cols []*Vector, n int) []uint64 {
	hashes = Sized(hashes, n)
	clear(hashes)
	for _, c := range cols {
		switch layout, plain := c.Type.Kind.Layout(), len(c.Nulls) == 0; {
		case plain && layout == InInts:
			for i, x := range c.Ints[:n] {
				hashes[i] = mix(hashes[i], uint64(x))
			}
		case plain && layout == InData:
			addTextHashes(hashes, c)
			for i, h := range hashes { // apart, so that the rows overlap in the processor
				hashes[i] = mix(0, h)
			}
		case layout == InInts:
			nulls := c.Nulls[:n]
			for i, x := range c.Ints[:n] {
				hashes[i] = mix(hashes[i], [2]uint64{uint64(x), nullWord}[bit(nulls[i])])
			}
		case plain && layout == InFloats:
			for i, x := range c.Floats[:n] {
				hashes[i] = mix(hashes[i], floatWord(x))
			}
		default:
			for i := range hashes {
				hashes[i] = c.hash(hashes[i], i)
			}
		}
	}
	return hashes
}

// addTextHashes adds the hash of each row's text.
func addTextHashes(hashes []uint64, v *Vector) {
	data, spans := v.Data, v.Spans[:len(hashes)]
	if !v.repeats(len(spans)) {
		for i, s := range spans {
			hashes[i] += xxh3.Hash(data[s.Off():s.End()])
		}
		return
	}
	var known [fewTexts]struct {
		not  Span // the complement of the span, since the zero span is a real one
		hash uint64
	}
	for i, s := range spans {
		k := &known[s.Off()%fewTexts]
		if k.not != ^s {
			k.not, k.hash = ^s, xxh3.Hash(data[s.Off():s.End()])
		}
		hashes[i] += k.hash
	}
}

// fewTexts is how many texts are remembered by their spans.
const fewTexts = 1024

// repeats reports whether so many rows have so little storage that most must repeat
// the span of another, as those of a dictionary do.
func (v *Vector) repeats(rows int) bool {
	return rows >= fewTexts/4 && len(v.Data) <= min(rows, 2*fewTexts)
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

const nullWord = 0x6c6c756e6c6c756e

func floatWord(x float64) uint64 {
	if math.IsNaN(x) {
		x = math.NaN()
	}
	return math.Float64bits(x + 0) // -0 becomes 0
}

func (v *Vector) hash(h uint64, i int) uint64 {
	if v.IsNull(i) {
		return mix(h, nullWord)
	}
	switch v.Type.Kind.Layout() {
	case InInts:
		return mix(h, uint64(v.Ints[i]))
	case InFloats:
		return mix(h, floatWord(v.Floats[i]))
	case InData:
		return mix(h, xxh3.Hash(v.Text(i)))
	case InElem:
		s := v.Spans[i]
		for j := s.Off(); j < s.End(); j++ {
			h = v.Elem.hash(h, j)
		}
		return mix(h, uint64(s.Len()))
	}
	for _, f := range v.keyFields() {
		h = f.hash(h, i)
	}
	return h
}

// mix folds x into h with the SplitMix64 finaliser.
func mix(h, x uint64) uint64 {
	h += x + 0x9e3779b97f4a7c15
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}
