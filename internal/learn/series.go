package learn

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

// Series holds many named series of numbers, each as its total in each step of time.
type Series struct {
	key          batch.Type
	names, steps *batch.Keys // nil while there are no readings
	readings     []reading
	latest       []int // by series: one past its last reading, or 0
}

// reading is some values of one series in one step. There may be several, if values
// come out of order.
type reading struct {
	series, step int32
	count, sum   float64
}

// NewSeries returns no series, with names of this type.
func NewSeries(key batch.Type) Series { return Series{key: key} }

// Numbering is room in which Series.Add works.
type Numbering struct {
	hashes        []uint64
	series, steps []int32
}

// Bytes returns the memory held.
func (n *Numbering) Bytes() int { return 8*cap(n.hashes) + 4*(cap(n.series)+cap(n.steps)) }

// number sets the ids of some names and steps.
func (s *Series) number(n *Numbering, names, steps *batch.Vector) {
	if s.names == nil {
		s.names, s.steps = batch.NewKeys([]batch.Type{s.key}), batch.NewKeys([]batch.Type{batch.Int.Type()})
	}
	cols := []*batch.Vector{names, steps}
	n.hashes = batch.Hash(n.hashes, cols[:1], names.Len())
	n.series = s.names.Insert(n.series, cols[:1], n.hashes)
	n.hashes = batch.Hash(n.hashes, cols[1:], steps.Len())
	n.steps = s.steps.Insert(n.steps, cols[1:], n.hashes)
	s.latest = batch.Extend(s.latest, s.names.Cap())
}

// Add adds each value to the series of its name, in the step of that BIGINT number. None may be NULL.
func (s *Series) Add(room *Numbering, names, steps *batch.Vector, values []float64) {
	s.number(room, names, steps)
	for i, x := range values {
		s.put(reading{room.series[i], room.steps[i], 1, x})
	}
}

func (s *Series) put(r reading) {
	if at := s.latest[r.series]; at > 0 && s.readings[at-1].step == r.step {
		last := &s.readings[at-1]
		last.count, last.sum = last.count+r.count, last.sum+r.sum
		return
	}
	s.readings = append(batch.Reserve(s.readings, 1), r)
	s.latest[r.series] = len(s.readings)
}

// Merge adds the values of from.
func (s *Series) Merge(from *Series) error {
	if len(from.readings) == 0 {
		return nil
	}
	var ids Numbering
	s.number(&ids, from.names.Cols[0], from.steps.Cols[0])
	for _, r := range from.readings {
		s.put(reading{ids.series[r.series], ids.steps[r.step], r.count, r.sum})
	}
	return nil
}

// Size returns the number of series, and of steps in which any has a value.
func (s *Series) Size() (series, steps int) {
	if s.names == nil {
		return 0, 0
	}
	return s.names.Len(), s.steps.Len()
}

// Names returns the name of each series. There must be some.
func (s *Series) Names() *batch.Vector { return s.names.Cols[0] }

// Encode writes the series.
func (s *Series) Encode(e *batch.Encoder) {
	if e.Count(len(s.readings)); len(s.readings) == 0 {
		return
	}
	for _, keys := range []*batch.Keys{s.names, s.steps} {
		e.Count(keys.Len())
		for i := range keys.Len() {
			e.Value(keys.Cols[0], i)
		}
	}
	for _, r := range s.readings {
		e.Int(int64(r.series))
		e.Int(int64(r.step))
		e.Int(int64(r.count))
		e.Float(r.sum)
	}
}

// Decode reads into an empty Series what Encode wrote.
func (s *Series) Decode(d *batch.Decoder) {
	n := d.Count()
	if n == 0 {
		return
	}
	keys := batch.NewVectors([]batch.Type{s.key, batch.Int.Type()})
	for _, v := range keys {
		for range d.Count() {
			d.Value(v)
		}
	}
	var ids Numbering
	s.number(&ids, keys[0], keys[1])
	for range n {
		series, step, count, sum := uint64(d.Int()), uint64(d.Int()), d.Int(), d.Float()
		if series >= uint64(len(ids.series)) || step >= uint64(len(ids.steps)) || count < 1 || math.IsNaN(sum) {
			d.Fail()
			return
		}
		s.put(reading{ids.series[series], ids.steps[step], float64(count), sum})
	}
}

// Bytes returns the memory held.
func (s *Series) Bytes() int {
	const own, eachTable = 112, 450
	if s.names == nil {
		return own
	}
	return own + 2*eachTable + s.names.Bytes() + s.steps.Bytes() + 24*cap(s.readings) + 8*cap(s.latest)
}
