package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
)

// Over adds to each row the results of analytic calls: functions of the rows
// that share its key, taken in order. The rows of a key must reach it in that
// order; arrange sees to it.
type Over struct {
	Ordering
	Parts []*Partition
	Feed  Feed
	// Time is each row's time, if Feed is Timed.
	Time Col

	most int64 // if positive: the one call is a rank, and rows that rank after this are dropped
	// How the first key of the ordering stands to the stream, where it is a time:
	stamp    *Stamp // gives the rows their clock
	eventual bool   // a live source's rows can be expected in about this order
	strict   bool   // this or a later Over takes the clock at its word
	record   Col    // shows a row that has to be set aside
	source   string

	// Running says that each call needs only a value or a small summary for each key, and
	// no later row. The edges of its frames have a Reach, and no Key or Limit.
	Running bool
	// Whole says that each call is a summary of all the rows of its key, which come in no order.
	Whole bool
}

// Feed says in what order rows reach an Over.
type Feed uint8

// The feeds. In all but Sorted the keys are mixed, and the rows of a batch tie
// with none of a later batch.
const (
	Sorted  Feed = iota // by key, and then by the ordering
	Arrived             // as they came, which is the ordering, if there is one
	Timed               // by the ordering, from a Reorder
)

// Partition is the calls that have one PARTITION BY.
type Partition struct {
	Keys  []Col
	Calls []*Analytic
}

// AnalyticKind says what an analytic call computes.
type AnalyticKind uint8

// The kinds of analytic call.
const (
	Number      AnalyticKind = iota // row_number
	Rank                            // rank
	DenseRank                       // dense_rank
	PercentRank                     // percent_rank
	CumeDist                        // cume_dist
	Ntile                           // which of N equal shares the row is in
	Nth                             // Value in the frame's N'th row, or else Default
	NthLast                         // the same, counting from the frame's end
	Summarise                       // Summary of the frame
	Learn                           // what Learning says
)

// Analytic is one call with an OVER clause.
type Analytic struct {
	Kind   AnalyticKind
	Result Col
	Frame  Frame
	N      int64
	// Value is the argument. With IgnoreNulls, the rows in which it is NULL are
	// not counted. Default may be nil.
	Value, Default Col
	IgnoreNulls    bool
	Summary        *Summary
	Learning       *Learning
}

// Frame is the rows of its key that a call looks at for one row.
type Frame struct {
	From, To FrameEdge
	// Wavers says that a later row's frame may start or end earlier, as when a
	// month is taken from the 30th and then from the 31st. No frame of a later
	// row starts before Keep.
	Wavers bool
	Keep   FrameEdge
}

// FrameEdge is one end of a frame, which includes it.
type FrameEdge struct {
	Kind FrameEdgeKind
	Rows int64 // for ByRows: how far after the row, or if negative before it
	// For ByValue, the edge is where Key passes the row's Limit.
	Key, Limit Col
	// Reach, where Key is a TIMESTAMP, is the most by which Limit can differ from it.
	Reach int64
	Ahead bool // Limit is after the row
}

// FrameEdgeKind says how an edge is found.
type FrameEdgeKind uint8

// The kinds of edge.
const (
	Unbounded FrameEdgeKind = iota
	ByRows
	ByPeers // the first or the last row that ties with this one
	ByValue
)

// Framed reports whether the call has a Frame.
func (c *Analytic) Framed() bool { return c.Kind >= Nth }

// streams reports whether the call can answer for a row before its key has ended.
func (c *Analytic) streams() bool {
	return c.Kind <= DenseRank || c.Kind == Nth || c.Framed() && c.Frame.To.Kind != Unbounded
}

// runs reports whether the call can be part of an Over that is Running: it is lag by one
// row, last_value of a range that ends before the row, or a running total. peers says
// whether that total may take in the rows that tie.
func (c *Analytic) runs(feed Feed, peers bool) bool {
	from, to := c.Frame.From, c.Frame.To
	before := func(e FrameEdge) bool { return feed == Timed && e.Reach > 1 && !e.Ahead }
	switch {
	case c.Kind == Summarise:
		return c.Summary.isSmall() && from.Kind == Unbounded && (to.Kind == ByRows && to.Rows == 0 || to.Kind == ByPeers && peers)
	case c.Kind != NthLast || c.N != 1 || c.IgnoreNulls || c.Frame.Wavers:
		return false
	case to.Kind == ByRows:
		return to.Rows == -1 && from.Kind == Unbounded
	}
	return before(to) && (from.Kind == Unbounded || before(from))
}

// isWhole reports whether the call is a summary of all the rows of a key, given that they have no order.
func (c *Analytic) isWhole() bool {
	whole := func(e FrameEdge) bool { return e.Kind == Unbounded }
	return c.Kind == Summarise && whole(c.Frame.From) && whole(c.Frame.To)
}

// grows reports whether a call that streams keeps ever more for a key.
func (c *Analytic) grows() bool {
	return c.Frame.From.Kind == Unbounded && (c.Frame.Wavers || c.Summary != nil && c.Summary.Unbounded)
}

// inputs returns the places that hold what the call reads; some hold nil.
func (c *Analytic) inputs() []*Col {
	in := []*Col{&c.Value, &c.Default}
	for _, e := range []*FrameEdge{&c.Frame.From, &c.Frame.To, &c.Frame.Keep} {
		in = append(in, &e.Key, &e.Limit)
	}
	if s := c.Summary; s != nil {
		in = append(in, &s.Filter)
		for i := range s.Inputs {
			in = append(in, &s.Inputs[i])
		}
	}
	for i := 0; c.Learning != nil && i < len(c.Learning.Inputs); i++ {
		in = append(in, &c.Learning.Inputs[i])
	}
	return in
}

// inputs returns the places that hold what the operation reads; some hold nil.
func (o *Over) inputs() []*Col {
	in := []*Col{&o.Time}
	for i := range o.Keys {
		in = append(in, &o.Keys[i])
	}
	for _, p := range o.Parts {
		for i := range p.Keys {
			in = append(in, &p.Keys[i])
		}
		for _, c := range p.Calls {
			in = append(in, c.inputs()...)
		}
	}
	return in
}

func values(places []*Col) []*expr.Expr {
	exprs := make([]*expr.Expr, len(places))
	for i, p := range places {
		exprs[i] = *p
	}
	return exprs
}

// Calls returns the calls of all the partitions, in the order of their columns.
func (o *Over) Calls() (calls []*Analytic) {
	for _, p := range o.Parts {
		calls = append(calls, p.Calls...)
	}
	return calls
}

// Waits returns how long after a row's time its frames may reach, and so by when
// the clock has settled them; or 0 if none of them waits for the clock.
func (p *Partition) Waits() (wait int64) {
	for _, c := range p.Calls {
		if c.Frame.To.Ahead {
			wait = max(wait, c.Frame.To.Reach)
		}
	}
	return wait
}

// Remembers returns for how long after its time a row can matter, if there is a limit.
func (p *Partition) Remembers() (span int64, limited bool) {
	near := func(e FrameEdge) bool { return e.Kind == ByPeers || e.Reach > 0 }
	for _, c := range p.Calls {
		if !near(c.Frame.From) || !near(c.Frame.To) {
			return 0, false
		}
		span = max(span, c.Frame.From.Reach, c.Frame.To.Reach)
	}
	return span, true
}

// trustsClock reports whether a row that came after the clock had passed it could get a wrong answer.
func (p *Partition) trustsClock() bool {
	_, forgets := p.Remembers()
	return forgets || p.Waits() > 0
}

// String implements Op.
func (o *Over) String() string {
	var names []string
	for _, c := range o.Calls() {
		names = append(names, c.Result.Name)
	}
	return "Over " + strings.Join(names, ", ")
}

func (o *Over) outputs(in []*Node) []Col {
	cols := slices.Clone(in[0].Cols)
	for _, c := range o.Calls() {
		cols = append(cols, c.Result)
	}
	return cols
}

func (o *Over) needs(in []*Node, want []Col) [][]Col {
	o.Parts = slices.DeleteFunc(o.Parts, func(p *Partition) bool {
		p.Calls = slices.DeleteFunc(p.Calls, func(c *Analytic) bool { return !slices.Contains(want, c.Result) })
		return len(p.Calls) == 0
	})
	return [][]Col{among(in[0].Cols, want, values(o.inputs()))}
}

// Reorder sends the rows of a stream in time order, as the clock of the Stamp
// beneath it passes them. Those with no time come last.
type Reorder struct {
	arranged
	Ordering // its first key rises with Time
	Time     Col
	// Record, on a live source, shows a row that has to be set aside: one that
	// belongs before a row that has been sent or, if Strict, before the clock.
	Record Col
	Strict bool
	// Endless says that a row with no time is set aside too, as its turn never comes.
	Endless bool
	Source  string
	// Eager says that rows which tie may be sent apart, so none waits for its time to pass.
	Eager bool
}

// String implements Op.
func (r *Reorder) String() string { return fmt.Sprintf("Reorder by %s", r.Ordering) }

func (*Reorder) outputs(in []*Node) []Col { return in[0].Cols }

func (r *Reorder) needs(in []*Node, want []Col) [][]Col {
	return [][]Col{among(in[0].Cols, want, r.Keys, []Col{r.Time, r.Record})}
}

// Top keeps, of each key's rows, the first Count in an ordering. Rows that tie
// keep the order in which they came.
type Top struct {
	arranged
	Ordering
	By    []Col
	Count int64
	// Ties says that rows which tie share a rank, and so are all kept or none.
	Ties bool
	// Rank, unless nil, is added to each row: its place from 1.
	Rank Col
	// Total is as for a Sort.
	Total bool
}

// maxTop is the greatest Count of a Top, whose work for a row grows with it.
const maxTop = batch.Size

// String implements Op.
func (t *Top) String() string {
	text := fmt.Sprintf("Top %d by %s", t.Count, t.Ordering)
	if len(t.By) > 0 {
		text += " for each " + list(t.By)
	}
	return text
}

func (t *Top) outputs(in []*Node) []Col {
	if t.Rank == nil {
		return in[0].Cols
	}
	return slices.Concat(in[0].Cols, []Col{t.Rank})
}

// The keys of the ordering come first.
func (t *Top) needs(in []*Node, want []Col) [][]Col {
	if !slices.Contains(want, t.Rank) {
		t.Rank = nil
	}
	return [][]Col{columnsOf(slices.Concat(t.Keys, among(in[0].Cols, want, t.By))...)}
}
