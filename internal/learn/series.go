package learn

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

// Series holds many named series of numbers, each as its total in each step of time.
type Series struct {
	key     batch.Type
	names   *batch.Keys // nil while there are no values
	steps   []step      // in the order in which they were first seen
	byTime  map[int64]int
	current int // the step that was last asked for
	held    int // the bytes of the steps' slices
}

// step is the values of one step, by series. Either slice may be short.
type step struct {
	number int64
	sums   []float64 // NaN where there is no value
	more   []float64 // how many values there are besides the first
}

// mean returns that of one series, or NaN, and how many values it has besides the first.
func (t *step) mean(series int) (mean, more float64) {
	switch {
	case series >= len(t.sums):
		return math.NaN(), 0
	case series >= len(t.more):
		return t.sums[series], 0
	}
	return t.sums[series] / (1 + t.more[series]), t.more[series]
}

// NewSeries returns no series, with names of this type.
func NewSeries(key batch.Type) Series { return Series{key: key} }

// Numbering is room in which Series.Add works.
type Numbering struct {
	hashes []uint64
	ids    []int32
}

// Bytes returns the memory held.
func (n *Numbering) Bytes() int { return 8*cap(n.hashes) + 4*cap(n.ids) }

// number returns the series of some names.
func (s *Series) number(n *Numbering, names *batch.Vector) []int32 {
	if s.names == nil {
		s.names, s.byTime = batch.NewKeys([]batch.Type{s.key}), map[int64]int{}
	}
	cols := []*batch.Vector{names}
	n.hashes = batch.Hash(n.hashes, cols, names.Len())
	n.ids = s.names.Insert(n.ids, cols, n.hashes)
	return n.ids
}

// at returns the step of a number. That is mostly the last one again, or the one after it.
func (s *Series) at(number int64) *step {
	for i := s.current; i < min(s.current+2, len(s.steps)); i++ {
		if s.steps[i].number == number {
			s.current = i
			return &s.steps[i]
		}
	}
	var known bool
	if s.current, known = s.byTime[number]; !known {
		s.current, s.byTime[number] = len(s.steps), len(s.steps)
		s.steps = append(s.steps, step{number: number})
	}
	return &s.steps[s.current]
}

// Add adds each value to the series of its name, which is not NULL, in the step of that number.
func (s *Series) Add(room *Numbering, names *batch.Vector, steps []int64, values []float64) {
	var t *step
	for i, series := range s.number(room, names) {
		if t == nil || t.number != steps[i] {
			t = s.at(steps[i])
		}
		if int(series) < len(t.sums) && math.IsNaN(t.sums[series]) {
			t.sums[series] = values[i]
		} else {
			s.put(t, series, values[i], 0)
		}
	}
}

// put adds the sum of one value and some more.
func (s *Series) put(t *step, series int32, sum, more float64) {
	if int(series) >= len(t.sums) {
		s.widen(&t.sums, math.NaN())
	}
	if !math.IsNaN(t.sums[series]) {
		sum, more = t.sums[series]+sum, more+1
	}
	if t.sums[series] = sum; more > 0 {
		if int(series) >= len(t.more) {
			s.widen(&t.more, 0)
		}
		t.more[series] += more
	}
}

// widen gives each series a place in xs.
func (s *Series) widen(xs *[]float64, blank float64) {
	old := *xs
	*xs = append(old, make([]float64, s.names.Len()-len(old))...)
	for i := range (*xs)[len(old):] {
		(*xs)[len(old)+i] = blank
	}
	s.held += 8 * (cap(*xs) - cap(old))
}

// Merge adds the values of from.
func (s *Series) Merge(from *Series) error {
	if from.names != nil {
		ids := s.number(new(Numbering), from.Names())
		for i := range from.steps {
			s.mergeStep(&from.steps[i], ids)
		}
	}
	return nil
}

// mergeStep adds a step whose series have other numbers.
func (s *Series) mergeStep(from *step, ids []int32) {
	t := s.at(from.number)
	for i, sum := range from.sums {
		if _, more := from.mean(i); !math.IsNaN(sum) {
			s.put(t, ids[i], sum, more)
		}
	}
}

// Size returns the number of series, and of steps in which any has a value.
func (s *Series) Size() (series, steps int) {
	if s.names == nil {
		return 0, 0
	}
	return s.names.Len(), len(s.steps)
}

// Names returns the name of each series. There must be some.
func (s *Series) Names() *batch.Vector { return s.names.Cols[0] }

// Encode writes the series.
func (s *Series) Encode(e *batch.Encoder) {
	series, steps := s.Size()
	e.Count(series)
	for i := range series {
		e.Value(s.Names(), i)
	}
	e.Count(steps)
	for _, t := range s.steps {
		e.Int(t.number)
		e.Count(len(t.sums))
		encodeFloats(e, t.sums)
		e.Count(len(t.more))
		encodeFloats(e, t.more)
	}
}

// Decode reads into an empty Series what Encode wrote.
func (s *Series) Decode(d *batch.Decoder) {
	names := batch.NewVector(s.key)
	for range d.Count() {
		d.Value(names)
	}
	var ids []int32
	if names.Len() > 0 {
		ids = s.number(new(Numbering), names)
	}
	for range d.Count() {
		t := step{number: d.Int()}
		for range d.Count() {
			t.sums = append(t.sums, d.Float())
		}
		if t.more = decodeFloats(d, nil, d.Count()); ids == nil || len(t.sums) > len(ids) {
			d.Fail()
			return
		}
		s.mergeStep(&t, ids)
	}
}

// Bytes returns the memory held.
func (s *Series) Bytes() int {
	const own, tables, eachStep = 96, 620, 32
	if s.names == nil {
		return own
	}
	return own + tables + s.names.Bytes() + s.held + 56*cap(s.steps) + eachStep*len(s.steps)
}
