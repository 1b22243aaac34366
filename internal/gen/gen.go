// Package gen makes up streams for demonstrations, tests and benchmarks.
//
// Every value is a function of the settings and its row's number alone. So any
// range of rows, and any choice of columns, can be made by itself, on any
// goroutine, and is the same each time. The exception is a simulation, whose
// rows are worked out in turn, as they are claimed.
package gen

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Kind describes one generator.
type Kind struct {
	Name   string
	Format string // the file format that suits it
	Help   string
	// Params are the settings that it takes beside the seed.
	Params []Param
	// Rows, unless nil, says that the stream is part of a larger one, and gives its
	// share of that one's first events.
	Rows func(events int64) int64
	// New makes the stream, or says why the settings do not go together.
	New func(Settings) (*Stream, error)
}

// Param describes a numeric setting.
type Param struct {
	Name              string
	Default, Min, Max float64
	Whole             bool
}

// Settings choose one stream of a Kind.
type Settings struct {
	Seed   int64
	Values map[string]float64 // within range, for each of the kind's Params
}

// Defaults returns the settings that hold where none is given.
func (k Kind) Defaults() Settings {
	s := Settings{Seed: 1, Values: map[string]float64{}}
	for _, p := range k.Params {
		s.Values[p.Name] = p.Default
	}
	return s
}

// Kinds returns all the generators.
func Kinds() []Kind {
	return slices.Concat([]Kind{basketsKind(), flowsKind(), metersKind(), stocksKind()}, nexmarkKinds(), roadKinds())
}

// Stream is a sequence of rows in time order. It is immutable.
type Stream struct {
	// Time names the column of event time, if there is one.
	Time string
	// Ends says that it is not endless.
	Ends bool

	rows     int64 // if it ends, and is no simulation
	columns  []column
	simulate func() simulation // nil unless a row depends on those before it
}

type simulation interface {
	// next puts the next n rows in c, or as many as are left, and returns their number.
	next(c *chunk, n int) int
}

// column fills a vector that has been Reset to the length of the chunk.
type column struct {
	batch.Field
	fill func(v *batch.Vector, c *chunk)
}

func newColumn(name string, kind batch.Kind, fill func(*batch.Vector, *chunk)) column {
	return column{batch.Field{Name: name, Type: kind.Type()}, fill}
}

// chunk is the rows being made, with buffers for the columns to work in.
type chunk struct {
	first int64 // the number of the first row
	n     int

	lastSeen []int64      // baskets
	visits   int64        // baskets
	paths    [3][]float64 // stocks
	events   []event      // nexmark
	road     []roadRow    // linear-road
}

// Fields returns the stream's columns.
func (s *Stream) Fields() []batch.Field {
	fields := make([]batch.Field, len(s.columns))
	for i, c := range s.columns {
		fields[i] = c.Field
	}
	return fields
}

// Reader makes some of a stream's columns, for one goroutine.
type Reader struct {
	columns []column
	chunk   chunk
	rows    batch.Batch
}

// Reader returns a reader of the given columns of Fields, in that order.
func (s *Stream) Reader(columns []int) *Reader {
	r := new(Reader)
	for _, i := range columns {
		r.columns = append(r.columns, s.columns[i])
		r.rows.Cols = append(r.rows.Cols, batch.NewVector(s.columns[i].Type))
	}
	return r
}

// Pass hands out the rows of a stream to its readers, one at a time.
type Pass struct {
	claimed, rows int64
	simulation    simulation
}

// Pass starts at the first row.
func (s *Stream) Pass() *Pass {
	if s.simulate == nil {
		return &Pass{rows: s.rows}
	}
	return &Pass{simulation: s.simulate()}
}

// Claim takes the next n rows of a pass, and returns their number, which is less once the stream ends.
func (r *Reader) Claim(p *Pass, n int) int {
	if p.simulation != nil {
		n = p.simulation.next(&r.chunk, n)
	} else if p.rows > 0 {
		n = int(min(int64(n), p.rows-p.claimed))
	}
	r.chunk.first, r.chunk.n = p.claimed, n
	p.claimed += int64(n)
	return n
}

// Read returns the rows last claimed. They are valid until the next call.
func (r *Reader) Read() *batch.Batch {
	n := r.chunk.n
	r.rows.Len = n
	for i, v := range r.rows.Cols {
		v.Reset(n)
		r.columns[i].fill(v, &r.chunk)
	}
	return &r.rows
}

// Start is the time of every stream's first row, 2025-01-01T00:00:00Z.
const Start = 1735689600 * batch.Second

// perSecond is the setting of how many events make a second of event time.
func perSecond(byDefault float64) Param {
	return Param{Name: "per_second", Default: byDefault, Min: 0.001, Max: 1e9}
}

// clock times events by their number; its value is their rate.
type clock float64

func (s Settings) clock() clock { return clock(s.Values["per_second"]) }

// at returns the time of an event. It stands still after some 7,000 years.
func (c clock) at(event int64) int64 {
	const limit = 7000 * 365 * float64(batch.Day)
	if micros := float64(event) * 1e6 / float64(c); micros < limit {
		return Start + int64(micros)
	}
	return Start + int64(limit)
}

// timed returns a stream of these columns and one more, named time, at the given place.
func timed(s Settings, place int, columns ...column) *Stream {
	clock := s.clock()
	times := newColumn("time", batch.Timestamp, func(v *batch.Vector, c *chunk) {
		for i := range v.Ints {
			v.Ints[i] = clock.at(c.first + int64(i))
		}
	})
	return &Stream{Time: times.Name, columns: slices.Insert(columns, place, times)}
}
