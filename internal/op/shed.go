package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/shed"
	"github.com/riffledb/riffle/internal/window"
)

// Fetch decodes columns that a source left for later, which have no rows in their
// batch. It sets each of dst to the given rows of that one of left. It returns the
// places, among those rows, of the ones that dst then holds, or nil if that is all.
type Fetch func(dst, left []*batch.Vector, rows []int32) (sound []int32, err error)

// Coarsener is the state of a call that can trade accuracy for memory and time.
type Coarsener struct {
	agg.Coarsener
	Call *plan.Summary
}

// shedder keeps a sample of its rows, and tallies their weights.
type shedder struct {
	*plan.Shed
	env  *Env
	node *plan.Node
	next Operator
}

func newShed(env *Env, n *plan.Node, p *plan.Shed, next Operator) Operator {
	s := &shedder{Shed: p, env: env, node: n, next: next}
	p.Gate.SetRate(p.Rate)
	env.Memory.Open(p.String(), "use fewer queries", p.Gate.Bytes)
	env.Keep(s)
	return s
}

// Persist implements batch.Persister. The rate is chosen anew.
func (s *shedder) Persist(c *batch.Codec) {
	s.Gate.Persist(c)
	c.Int64(&s.Gate.Offered, &s.Gate.Kept)
}

func (s *shedder) End(step Step) error { return s.next.End(step) }

func (s *shedder) Lane() Lane {
	in := s.node.In[0]
	return &shedLane{shedder: s, next: s.next.Lane(), from: in.Positions(s.node.Cols), byPane: map[int64]int{},
		numberAt: in.Position(s.Number), givenAt: in.Position(s.Given), placeAt: in.Position(s.At()),
		weights: batch.NewVector(batch.Float.Type()), own: batch.NewVectors(plan.Types(s.node.Cols))}
}

type shedLane struct {
	*shedder
	next                       Lane
	from                       []int // where each column is in the input, or -1 for the weight
	numberAt, givenAt, placeAt int

	strata  []stratum
	runs    []stratumRun
	byPane  map[int64]int
	offered int
	kept    []int32

	weights   *batch.Vector
	own       []*batch.Vector
	dst, left []*batch.Vector
	out       batch.Batch
}

// stratum is the rows of a batch that lie in one pane. Those with no time have one of
// their own, which is empty on the axis and is kept whole, for the window to report.
type stratum struct {
	shed.Stratum
	from, to int64
	rows     int
	tally    shed.Weights
}

// stratumRun is the rows up to end, from the end of the run before.
type stratumRun struct{ stratum, end int }

func (l *shedLane) Prepare(b *batch.Batch) error {
	l.stratify(b)
	l.draw(b, l.Gate.Rate())
	if err := l.gather(b); err != nil {
		return err
	}
	return l.next.Prepare(&l.out)
}

func (l *shedLane) stratify(b *batch.Batch) {
	l.strata, l.runs, l.offered = l.strata[:0], l.runs[:0], b.Len
	clear(l.byPane)
	for row := 0; row < b.Len; {
		pane, end := window.Pane{From: window.Dawn, To: window.Never}, b.Len
		if l.placeAt >= 0 {
			pane, end = l.runAt(b.Cols[l.placeAt], row)
		}
		at, known := l.byPane[pane.To]
		if !known {
			at, l.byPane[pane.To], l.strata = len(l.strata), len(l.strata), append(l.strata, stratum{from: pane.From, to: pane.To})
		}
		l.strata[at].rows += end - row
		l.runs, row = append(l.runs, stratumRun{at, end}), end
	}
}

// runAt returns the pane of a row, and where the rows that follow it there end.
func (l *shedLane) runAt(places *batch.Vector, row int) (pane window.Pane, end int) {
	if places.IsNull(row) {
		return window.Pane{From: window.Dawn, To: window.Dawn}, row + 1
	}
	times := places.Ints
	pane = l.Window.Shape.Pane(times[row])
	for end = row + 1; end < len(times) && times[end] >= pane.From && times[end] < pane.To && !places.IsNull(end); {
		end++
	}
	return pane, end
}

// draw chooses the rows to keep, and weighs them.
func (l *shedLane) draw(b *batch.Batch, rate float64) {
	for i := range l.strata {
		switch s := &l.strata[i]; {
		case rate == 1 || s.from == s.to:
			s.Stratum = shed.Counted(s.rows, 1)
		case l.Counts:
			s.Stratum = shed.Counted(s.rows, rate)
		default:
			s.Stratum = shed.Independent(rate)
		}
	}
	kept, weights, first := l.kept[:0], l.weights.Floats[:0], 0
	for _, run := range l.runs {
		s := &l.strata[run.stratum]
		kept, first = s.Draw(kept, l.Seed, b.Cols[l.numberAt].Ints[first:run.end], first), run.end
		done, weight := len(weights), s.Weight*l.Scale
		weights = batch.Reserve(weights, len(kept)-done)[:len(kept)]
		fill(weights[done:], len(kept)-done, weight)
		if l.givenAt < 0 {
			s.tally.Add(int64(len(kept)-done), weight)
			continue
		}
		for i := done; i < len(kept); i++ {
			weights[i] *= givenWeight(b.Cols[l.givenAt], int(kept[i]))
			s.tally.Add(1, weights[i])
		}
	}
	l.kept, l.weights.Floats = kept, weights
}

// givenWeight takes a weight that is NULL, below 1 or no number for 1.
func givenWeight(v *batch.Vector, row int) float64 {
	const most = 1 << 32
	w := 1.0
	switch {
	case v.IsNull(row):
	case v.Type.Kind == batch.Float:
		w = v.Floats[row]
	case v.Type.Kind.Numeric():
		w = float64(v.Ints[row]) / float64(batch.Pow10(int(v.Type.Scale)))
	}
	if !(w > 1) {
		return 1
	}
	return min(w, most)
}

// gather makes out the kept rows, and has the source decode what it left for them.
func (l *shedLane) gather(b *batch.Batch) (err error) {
	l.dst, l.left = l.dst[:0], l.left[:0]
	for i, at := range l.from {
		if at >= 0 && b.Cols[at].Len() < b.Len {
			l.dst, l.left = append(l.dst, l.own[i]), append(l.left, b.Cols[at])
		}
	}
	if len(l.left) > 0 {
		var sound []int32
		if sound, err = l.env.Fetch(l.dst, l.left, l.kept); sound != nil {
			for i, at := range sound {
				l.kept[i], l.weights.Floats[i] = l.kept[at], l.weights.Floats[at]
			}
			l.kept, l.weights.Floats = l.kept[:len(sound)], l.weights.Floats[:len(sound)]
		}
	}
	l.out.Len, l.out.Cols, l.out.Diff = len(l.kept), append(l.out.Cols[:0], l.own...), b.Diff
	for i, at := range l.from {
		switch {
		case at < 0:
			l.out.Cols[i] = l.weights
		case slices.Contains(l.dst, l.own[i]):
		case len(l.kept) == b.Len:
			l.out.Cols[i] = b.Cols[at]
		default:
			l.own[i].Gather(b.Cols[at], l.kept)
		}
	}
	if len(b.Diff) > 0 && len(l.kept) < b.Len {
		l.out.Diff = make([]int64, len(l.kept))
		for i, row := range l.kept {
			l.out.Diff[i] = b.Diff[row]
		}
	}
	return err
}

func (l *shedLane) Commit() error {
	g := l.Gate
	for i := range l.strata {
		if s := &l.strata[i]; s.from < s.to {
			g.Add(s.from, s.to, s.tally)
		}
	}
	g.Offered, g.Kept = g.Offered+int64(l.offered), g.Kept+int64(len(l.kept))
	return l.next.Commit()
}

// gauge adds the column of a plan.Gauge.
type gauge struct {
	*plan.Gauge
	out  *Outlet
	from []int // where each column is in the input, or -1 for the rate
	rate *batch.Vector
	rows batch.Batch
}

func newGauge(env *Env, n *plan.Node, p *plan.Gauge, next Operator) Operator {
	return &gauge{Gauge: p, out: NewOutlet(env, next), from: n.In[0].Positions(n.Cols), rate: batch.NewVector(batch.Float.Type())}
}

func (g *gauge) Lane() Lane          { return Serial(g.add) }
func (g *gauge) End(step Step) error { return g.out.End(step, nil) }

func (g *gauge) add(b *batch.Batch) error {
	g.rate.Floats = fill(g.rate.Floats, b.Len, leastRate(g.Samples))
	g.rows.Len, g.rows.Cols = b.Len, g.rows.Cols[:0]
	for _, at := range g.from {
		if at < 0 {
			g.rows.Cols = append(g.rows.Cols, g.rate)
		} else {
			g.rows.Cols = append(g.rows.Cols, b.Cols[at])
		}
	}
	return g.out.Send(&g.rows)
}

func leastRate(samples []*plan.Sample) float64 {
	rate := 1.0
	for _, s := range samples {
		weights := s.Weights()
		rate = min(rate, weights.Rate())
	}
	return rate
}
