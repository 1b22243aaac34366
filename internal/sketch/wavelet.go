package sketch

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// A Haar transform is a binary tree over the positions of a series, from 0. Each
// node has a term: the mean of its right half less the mean of its left. The
// position where the right half starts names the node, for the lowest set bit of
// that is the length of a half. A node that reaches past the end of the series is
// cut short there, so no padding invents a jump.

// Term is the jump in the mean at one node.
type Term struct {
	At     int64
	Change float64
}

// Span returns the positions that a term covers in a series of this length; to is left out.
func (t Term) Span(length int64) (from, to int64) {
	half := t.At & -t.At
	return t.At - half, t.At + min(half, length-t.At)
}

// Size returns the normalised coefficient, whose square is the squared error of leaving the term out.
func (t Term) Size(length int64) float64 {
	from, to := t.Span(length)
	return math.Abs(t.Change) * math.Sqrt(float64(t.At-from)*float64(to-t.At)/float64(to-from))
}

// largest returns up to n terms by falling size, and the squared error of leaving out the rest.
func largest(terms []Term, n int, length int64) (kept []Term, lost float64) {
	terms = sortedBy(byPosition(terms), func(t Term) uint64 { return ^ordinal(t.Size(length)) })
	n = min(n, len(terms))
	for _, t := range terms[n:] {
		lost += t.Size(length) * t.Size(length)
	}
	return terms[:n], lost
}

func byPosition(terms []Term) []Term {
	return sortedBy(slices.Clone(terms), func(t Term) uint64 { return uint64(t.At) })
}

// steps calls yield with each stretch of [from, to) that has one value, given the
// mean of that node and the terms within it, by position.
func steps(from, to int64, mean float64, terms []Term, yield func(value float64, n int64)) {
	if len(terms) == 0 {
		yield(mean, to-from)
		return
	}
	at := from + 1<<(bits.Len64(uint64(to-from-1))-1)
	i, found := slices.BinarySearchFunc(terms, at, func(t Term, at int64) int { return cmp.Compare(t.At, at) })
	left, right, change := terms[:i], terms[i:], 0.0
	if found {
		right, change = right[1:], right[0].Change
	}
	steps(from, at, mean-change*(float64(to-at)/float64(to-from)), left, yield)
	steps(at, to, mean+change*(float64(at-from)/float64(to-from)), right, yield)
}

// Haar transforms a series in one pass, and keeps the largest terms.
type Haar struct {
	means  []float64 // of the complete trees, one for each set bit of length, longest first
	terms  []Term
	length int64
	room   int
	least  float64 // a term no larger than this is not among the largest
	// dropped is the squared error from leaving terms out, and inherited is that in
	// the series that were merged in.
	dropped, inherited float64
}

// NewHaar returns a transform that can give so many terms. It holds more, because
// a merge transforms again what the later series has kept.
func NewHaar(terms int) Haar { return Haar{room: max(4*terms, 1024)} }

// Len returns the length of the series.
func (s *Haar) Len() int64 { return s.length }

// Add extends the series by n copies of a finite number.
func (s *Haar) Add(x float64, n int64) {
	for n > 0 {
		// The longest tree of equal values that fits here has no terms of its own.
		size := int64(1) << min(bits.Len64(uint64(n))-1, bits.TrailingZeros64(uint64(s.length)))
		n, s.length = n-size, s.length+size
		mean := x
		for ; s.length&size == 0; size *= 2 {
			left := s.means[len(s.means)-1]
			s.keep(Term{s.length - size, mean - left})
			mean, s.means = left/2+mean/2, s.means[:len(s.means)-1]
		}
		s.means = append(s.means, mean)
	}
}

func (s *Haar) keep(t Term) {
	if size := t.Size(s.length); size <= s.least {
		s.dropped += size * size
		return
	}
	if s.terms = append(roomFor(s.terms, 1), t); len(s.terms) >= 2*s.room {
		var lost float64
		s.terms, lost = largest(s.terms, s.room, s.length)
		s.least, s.dropped = s.terms[s.room-1].Size(s.length), s.dropped+lost
	}
}

// distance bounds the Euclidean distance from the true series, with so much more squared error dropped.
func (s *Haar) distance(lost float64) float64 {
	return math.Sqrt(s.dropped+lost) + math.Sqrt(s.inherited)
}

// Merge extends the series by another.
func (s *Haar) Merge(from *Haar) error {
	if s.length+from.length < 0 {
		return ErrOverflow
	}
	if s.length == 0 {
		*s = *from
		s.means, s.terms = slices.Clone(s.means), slices.Clone(s.terms)
		return nil
	}
	terms, start := byPosition(from.terms), int64(0)
	for _, mean := range from.means {
		end, n := start+1<<(bits.Len64(uint64(from.length-start))-1), 0
		for n < len(terms) && terms[n].At < end {
			n++
		}
		steps(start, end, mean, terms[:n], s.Add)
		terms, start = terms[n:], end
	}
	s.inherited += from.distance(0) * from.distance(0)
	return nil
}

// Wavelet returns the mean and the n largest terms of a series that is not empty.
func (s *Haar) Wavelet(n int) *Wavelet {
	w := &Wavelet{Length: s.length, mean: s.means[len(s.means)-1]}
	terms := slices.Clone(s.terms)
	for i, at := len(s.means)-2, s.length&(s.length-1); i >= 0; i, at = i-1, at&(at-1) {
		t := Term{at, w.mean - s.means[i]}
		if t.Change != 0 {
			terms = append(terms, t)
		}
		from, to := t.Span(s.length)
		w.mean = s.means[i] + float64(t.Change*(float64(to-at)/float64(to-from)))
	}
	var lost float64
	w.Terms, lost = largest(terms, n, s.length)
	w.distance = s.distance(lost)
	return w
}

// Bytes returns the memory held.
func (s *Haar) Bytes() int { return sizeOf[Haar]() + 8*cap(s.means) + 16*cap(s.terms) }

// Encode writes the transform.
func (s *Haar) Encode(e *batch.Encoder) {
	e.Int(s.length)
	for _, x := range slices.Concat(s.means, []float64{s.least, s.dropped, s.inherited}) {
		e.Float(x)
	}
	encodeTerms(e, s.terms)
}

// Decode reads what Encode wrote into an empty transform.
func (s *Haar) Decode(d *batch.Decoder) {
	s.length = d.Int()
	for range bits.OnesCount64(uint64(s.length)) {
		s.means = append(s.means, d.Float())
	}
	s.least, s.dropped, s.inherited = d.Float(), d.Float(), d.Float()
	s.terms = decodeTerms(d, s.length)
	if slices.ContainsFunc(s.terms, func(t Term) bool { return t.At&-t.At > s.length-t.At }) {
		d.Fail()
	}
}

func encodeTerms(e *batch.Encoder, terms []Term) {
	e.Count(len(terms))
	for _, t := range terms {
		e.Int(t.At)
		e.Float(t.Change)
	}
}

// decodeTerms reads terms, each of a node of its own in a series of this length.
func decodeTerms(d *batch.Decoder, length int64) []Term {
	terms := make([]Term, d.Count())
	for i := range terms {
		terms[i] = Term{d.Int(), d.Float()}
	}
	var last int64
	for _, t := range append(byPosition(terms), Term{At: max(length, 1)}) {
		if t.At <= last || length < 0 {
			d.Fail()
		}
		last = t.At
	}
	return terms
}

// Wavelet is a series as its mean and its largest terms.
type Wavelet struct {
	Length   int64
	Terms    []Term // largest first
	mean     float64
	distance float64 // at least the Euclidean distance from the true series
}

// Sum estimates the sum of the values at positions from to to-1 that are in the
// series. The bounds never miss, rounding aside.
func (w *Wavelet) Sum(from, to int64) Interval[float64] {
	overlap := func(start, end int64) float64 { return float64(max(min(to, end), start) - min(max(from, start), end)) }
	if from >= to {
		return Interval[float64]{}
	}
	n := overlap(0, w.Length)
	sum := n * w.mean
	for _, t := range w.Terms {
		start, end := t.Span(w.Length)
		sum += t.Change * (overlap(t.At, end)*float64(t.At-start) - overlap(start, t.At)*float64(end-t.At)) / float64(end-start)
	}
	// By Cauchy and Schwarz, given that the errors of the whole series add up to 0.
	spread := w.distance * math.Sqrt(n*(1-n/float64(w.Length)))
	return Interval[float64]{sum, sum - spread, sum + spread}
}
