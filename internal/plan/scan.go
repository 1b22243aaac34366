package plan

import (
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/expr"
)

// Scan reads a source.
type Scan struct {
	Source connect.Source
	Name   string
	// Live is the source's own, or set by a Rate of rows a second.
	Live, Endless bool
	Rate          float64
	// Whole says that the answer takes * of the source, and so any column that it shows later.
	Whole bool
	// Fields gives the field of the source behind each of Cols, or one of the
	// negative numbers below.
	Cols   []Col
	Fields []int
	// Standing says that the rows are stored by the server, and read by a standing query.
	// Those that are not Live are then Changing: signed, with a refresh after each change.
	Standing, Changing bool
}

// The fields that every source has.
const (
	RowNumber   = -1 - iota // counted from 0
	ArrivalTime             // the wall clock when the row was read
	Record                  // the row as it was written, for setting it aside whole
	Absent                  // always NULL: any column of a blank source
)

// String implements Op.
func (s *Scan) String() string {
	if frames, ok := s.Source.(*cube.Source); ok {
		return describeFrames(frames, s)
	}
	return fmt.Sprintf("Scan %s (%s)", s.Name, list(s.Cols))
}

func (s *Scan) outputs([]*Node) []Col { return s.Cols }

func (s *Scan) needs(_ []*Node, want []Col) [][]Col {
	fields := make([]int, len(want))
	for i, c := range want {
		fields[i] = s.Fields[slices.Index(s.Cols, c)]
	}
	s.Cols, s.Fields = want, fields
	return nil
}

func (s *Scan) arrange(arranger, *Node) (Flow, error) {
	if s.Changing {
		return Flow{Mode: Changes}, nil
	}
	return Flow{Once: true, Live: s.Live}, nil
}

// column returns the column for a field, which must be there.
func (s *Scan) column(field int) Col { return s.Cols[slices.Index(s.Fields, field)] }

// Values gives constant rows.
type Values struct {
	Cols []Col
	Rows [][]*expr.Expr
}

// String implements Op.
func (v *Values) String() string { return fmt.Sprintf("Values (%d rows)", len(v.Rows)) }

func (v *Values) outputs([]*Node) []Col { return v.Cols }

func (*Values) needs([]*Node, []Col) [][]Col { return nil }

func (*Values) arrange(arranger, *Node) (Flow, error) { return Flow{Once: true}, nil }
