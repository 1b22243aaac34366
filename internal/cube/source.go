package cube

import (
	"context"
	"io"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
)

// Layout is the columns of a cube.
type Layout struct {
	Dimensions []batch.Field
	States     []batch.Field
	// Depths has, for each cuboid on the popular path, the number of leading dimensions
	// that it has: first the minimal layer, and last the observation layer.
	Depths []int
}

// Fields returns the columns of a Source: the start of a cell's frame, its dimensions
// and its states.
func (l Layout) Fields() []batch.Field {
	return slices.Concat([]batch.Field{{Name: "frame", Type: batch.Timestamp.Type()}}, l.Dimensions, l.States)
}

// Nearest returns the coarsest cuboid that has some of the Fields.
func (l Layout) Nearest(fields []int) int {
	cuboid := len(l.Depths) - 1
	for _, field := range fields {
		for field <= len(l.Dimensions) && field > l.Depths[cuboid] {
			cuboid--
		}
	}
	return cuboid
}

// Source gives the cells of some frames, in order of time. Each scan reads the
// Nearest cuboid to its columns.
type Source struct {
	Layout
	Name   string
	Frames []Frame
}

// Info implements connect.Source.
func (s *Source) Info() connect.Info { return connect.Info{Name: s.Name, Fields: s.Fields()} }

// Widen implements connect.Source: the types are never in doubt.
func (*Source) Widen(error) bool { return false }

// Discover implements connect.Source: there are no other columns.
func (*Source) Discover(string) (bool, error) { return false, nil }

// Scan implements connect.Source. A chunk is a frame's finest piece or what stands for it
// in a coarser cuboid, so there are as many whatever the columns.
func (s *Source) Scan(_ context.Context, columns []int) (connect.Scan, error) {
	scan := &scan{Source: s, columns: columns, cuboid: s.Nearest(columns)}
	for _, frame := range s.Frames {
		for _, p := range frame.Parts {
			pieces := p.Pieces(scan.cuboid)
			for i := range max(len(pieces), len(p.Pieces(0))) {
				if scan.left = append(scan.left, chunk{from: frame.From}); i < len(pieces) {
					scan.left[len(scan.left)-1].Piece = pieces[i]
				}
			}
		}
	}
	return scan, nil
}

// Each gives visit the cells, a batch at a time.
func (s *Source) Each(columns []int, visit func(*batch.Batch) error) error {
	scan, _ := s.Scan(context.Background(), columns) // it cannot fail
	r := scan.Reader()
	for r.Claim() == nil {
		cells := r.Decode()
		if _, err := r.Settle(); err != nil {
			return err
		}
		if err := visit(cells); err != nil {
			return err
		}
	}
	return nil
}

type chunk struct {
	Piece
	from int64
}

type scan struct {
	*Source
	columns []int
	cuboid  int
	left    []chunk
}

func (*scan) Progress() (done, total int64) { return 0, 0 }
func (*scan) Close() error                  { return nil }

func (s *scan) Reader() connect.Reader {
	r, fields := &reader{scan: s, buffers: make([]Buffer, len(s.columns))}, s.Fields()
	for _, field := range s.columns {
		r.cells.Cols = append(r.cells.Cols, batch.NewVector(fields[field].Type))
	}
	return r
}

type reader struct {
	*scan
	chunk   chunk
	cells   batch.Batch
	buffers []Buffer
	err     error
}

func (r *reader) Claim() error {
	if len(r.left) == 0 {
		return io.EOF
	}
	r.chunk, r.left = r.left[0], r.left[1:]
	return nil
}

func (r *reader) Decode() *batch.Batch {
	r.cells.Len, r.err = r.chunk.rows, nil
	for i, field := range r.columns {
		v := r.cells.Cols[i]
		if field == 0 || r.cells.Len == 0 {
			v.Reset(r.cells.Len)
			for row := range v.Ints {
				v.Ints[row] = r.chunk.from
			}
			continue
		}
		if field > len(r.Dimensions) {
			field -= len(r.Dimensions) - r.Depths[r.cuboid]
		}
		if r.err = r.chunk.Read(field-1, v, &r.buffers[i]); r.err != nil {
			r.cells.Reset()
			break
		}
	}
	return &r.cells
}

func (r *reader) Settle() (connect.Settled, error) { return connect.Settled{}, r.err }
