package plan

import (
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/shed"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/window"
)

// Shedding is the settings that bear on sampling.
type Shedding struct {
	// Elastic lets the engine lower the rates of live sources while the query runs.
	Elastic  bool
	Priority float64 // how much the query's error counts beside others'; 0 for 1
	Enhance  shed.Enhance
	Seed     uint64
	// Unmarked leaves out the columns that say that a result is sampled, for a
	// consumer that has no place for them.
	Unmarked bool
}

// Shed keeps a sample of a source's rows, and gives each its weight. It lies just after
// the clock, which so sees every row, or after the scan if there is none.
type Shed struct {
	picked
	Source string
	// Window, unless nil, has the panes by which rows are sampled and tallied.
	Window *Window
	// Number is the row's number. Given, unless nil, is the weight that it came with.
	Number, Given, Weight Col
	// Rate is the share of the rows that is kept, at most. Scale multiplies every weight.
	Rate, Scale float64
	// Counts says that the rows of a batch and a pane are sampled together, so that
	// their weights come to their number. Otherwise each row takes its own chance.
	Counts bool
	Seed   uint64
	// For is the query that it serves. Others do not share it, as they may want another rate.
	For string

	Elastic  bool
	Priority float64
	Gate     *shed.Gate `print:"-"`

	block *sql.Select
}

// String implements Op.
func (s *Shed) String() string {
	switch {
	case s.Elastic:
		return fmt.Sprintf("Shed %s when behind (priority %g)", s.Source, s.Priority)
	case s.Rate < 1:
		return fmt.Sprintf("Sample %s at %g", s.Source, s.Rate)
	}
	return "Weigh the rows of " + s.Source
}

// At returns each row's place on the axis of the window, or nil.
func (s *Shed) At() Col {
	if s.Window == nil {
		return nil
	}
	return s.Window.At
}

// Reads returns the columns that it needs of every row, kept or not; some may be nil.
func (s *Shed) Reads() []Col { return []Col{s.Number, s.Given, s.At()} }

// forced reports whether rows may have been lost before they came here.
func (s *Shed) forced() bool { return s.Given != nil || s.Scale > 1 }

func (s *Shed) outputs(in []*Node) []Col { return s.or(in[0].Cols, []Col{s.Weight}) }

func (s *Shed) needs(in []*Node, want []Col) [][]Col {
	s.pick(want)
	return [][]Col{among(in[0].Cols, want, s.Reads())}
}

func (*Shed) arrange(a arranger, n *Node) (Flow, error) { return a.node(&n.In[0], a.prefer) }

func (*Shed) isRowWise(*Node) bool { return true }

// Sample is the rows that passed a Shed, as far as the present refresh holds them.
type Sample struct {
	*Shed
	bounds [2]*expr.Expr // nil for all so far
}

// sampleIn returns the Sample for a consumer that refreshes with a domain.
func (s *Shed) sampleIn(d *Domain) *Sample {
	if s.Window == nil || s.Window.Domain != d {
		return &Sample{Shed: s}
	}
	return &Sample{s, s.Window.bounds}
}

// Span returns the part of the axis that the refresh holds. With no window it is all,
// up to the number of rows so far.
func (s *Sample) Span() (start, end int64) {
	if s.bounds[0] == nil {
		return 0, s.Gate.Offered
	}
	return *s.bounds[0].Var, *s.bounds[1].Var
}

// Weights totals the weights of the rows.
func (s *Sample) Weights() shed.Weights {
	if s.bounds[0] == nil {
		return s.Gate.Within(window.Dawn, window.Never)
	}
	return s.Gate.Within(s.Span())
}

// Estimate lies above an Aggregate of rows that may be a sample, and gives each of its
// numbers the bounds with which it is shown.
type Estimate struct {
	picked
	Samples []*Sample
	Parts   []Part
	// Keys tell one row from the others of its refresh. If Clusters is set, rows with
	// equal keys are told by which earlier centre they are near.
	Keys     []Col
	Clusters bool
	// Remembers says that earlier refreshes bear on this one.
	Remembers bool
	Enhance   shed.Enhance
	// Partial says that some calls are not scaled.
	Partial bool
}

// Part is one column of an Estimate. To has the type that expr.Estimated gives.
type Part struct {
	From, To Col
	// Scaled says that From is an agg.Reading. Otherwise it is like To, and comes from
	// the kept rows as they are; if any were shed, its bounds are not known.
	Scaled bool
	// Total says that the number grows in proportion to the rows.
	Total bool
	// Repeated says that it stands beside each of the rows that another call gives.
	Repeated bool
	// Linear says that it is a sum or a mean.
	Linear bool `print:"-"`
}

// String implements Op.
func (e *Estimate) String() string {
	return "Estimate" + [...]string{"", ", sharpened where the past predicts well", ", sharpened by a prior"}[e.Enhance]
}

func (e *Estimate) scales() bool {
	return slices.ContainsFunc(e.Parts, func(p Part) bool { return p.Scaled })
}

func (e *Estimate) outputs(in []*Node) []Col {
	made := make([]Col, len(e.Parts))
	for i, p := range e.Parts {
		made[i] = p.To
	}
	return e.or(in[0].Cols, made)
}

func (e *Estimate) needs(in []*Node, want []Col) [][]Col {
	e.pick(want)
	e.Parts = slices.DeleteFunc(e.Parts, func(p Part) bool { return !slices.Contains(want, p.To) })
	read := slices.Clone(e.Keys)
	for _, p := range e.Parts {
		read = append(read, p.From)
	}
	return [][]Col{among(in[0].Cols, want, read)}
}

// A row that is shed may change the bounds of any group, so each refresh is whole.
func (*Estimate) arrange(a arranger, n *Node) (Flow, error) { return a.as(&n.In[0], Snapshots) }

// Gauge gives each row the share of the rows that its refresh was computed from: the
// least of those of the shedders below it.
type Gauge struct {
	picked
	Rate    Col
	Samples []*Sample
}

// String implements Op.
func (*Gauge) String() string { return "Note the sample rate" }

func (g *Gauge) outputs(in []*Node) []Col { return g.or(in[0].Cols, []Col{g.Rate}) }

func (g *Gauge) needs(in []*Node, want []Col) [][]Col {
	g.pick(want)
	return [][]Col{among(in[0].Cols, want)}
}

func (g *Gauge) arrange(a arranger, n *Node) (Flow, error) {
	flow, err := a.node(&n.In[0], Snapshots)
	if err == nil && flow.Mode == Changes { // a retraction would not have the rate of its row
		flow = adapt(&n.In[0], Snapshots)
	}
	n.Walk(func(n *Node) {
		if s, ok := n.Op.(*Shed); ok {
			g.Samples = append(g.Samples, s.sampleIn(flow.Domain))
		}
	})
	return flow, err
}

// Shedders returns those that a column of a step comes to, and reports whether it is
// late: nothing looks at it until one of them has chosen its rows.
func (t *Step) Shedders(column int) (sheds []*Shed, late bool) {
	for _, l := range t.Out {
		for i, at := range l.At {
			if at != column {
				continue
			} else if l.To == nil {
				return nil, false
			}
			n := l.To.Node
			col, reads := n.In[l.Side].Cols[i], []*expr.Expr(nil)
			switch op := n.Op.(type) {
			case *Shed:
				reads, sheds = op.Reads(), append(sheds, op)
			case *Compute:
				_, reads = op.split()
			case *Stamp:
				if reads = append(reads, op.Expr); op.Window != nil && op.Window.Gap == 0 && op.Window.Shape.Gappy(op.Window.Domain.Origin()) {
					return nil, false
				}
			default:
				return nil, false
			}
			if slices.Contains(columnsOf(reads...), col) {
				return nil, false
			}
			if _, ends := n.Op.(*Shed); !ends && n.Position(col) >= 0 {
				further, late := l.To.Shedders(n.Position(col))
				if sheds = append(sheds, further...); !late {
					return nil, false
				}
			}
		}
	}
	return sheds, true
}
