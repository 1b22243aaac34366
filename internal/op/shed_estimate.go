package op

import (
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/shed"
)

// estimator turns the readings of an aggregation into the estimates that are shown.
// While nothing is shed it copies nothing and remembers nothing.
type estimator struct {
	*plan.Estimate
	in   *plan.Node
	out  *Outlet
	from []int // where each column is in the input, or -1 for a part
	part []int // which part each column is

	keys      *batch.Keys
	pasts     [][]past // by key: one, or one for each cluster
	numbers   int      // the histories in them
	refreshes int64

	// These are of the refresh under way.
	held    *batch.Batch // its rows, if each needs to know of the others
	others  []shed.Prior // by number of a row
	harm    float64      // the relative variances of its numbers,
	harmed  int          // and how many those are
	weights shed.Weights

	shown   []*batch.Vector // by part
	views   []batch.Vector
	rows    batch.Batch
	keyCols []*batch.Vector
	hashes  []uint64
	ids     []int32
	read    []shed.Estimate
}

// past is what is remembered of one row of the result.
type past struct {
	histories []shed.History // by number
	last      []float64      // the numbers themselves, by which a cluster is known again
	seen      int64          // the refresh
}

// patience is how many refreshes a row may miss before it is forgotten.
const patience = 16

func newEstimate(env *Env, n *plan.Node, p *plan.Estimate, next Operator) Operator {
	in := n.In[0]
	e := &estimator{Estimate: p, in: in, out: NewOutlet(env, next), from: in.Positions(n.Cols),
		keys: batch.NewKeys(plan.Types(p.Keys)), held: batch.New(plan.Types(in.Cols)), views: make([]batch.Vector, len(p.Parts))}
	for _, col := range n.Cols {
		e.part = append(e.part, slices.IndexFunc(p.Parts, func(part plan.Part) bool { return part.To == col }))
	}
	for _, part := range p.Parts {
		e.shown = append(e.shown, batch.NewVector(part.To.Type))
	}
	env.Memory.Open(p.String(), groupAdvice, func() int { return e.keys.Bytes() + e.held.Bytes() + 80*len(e.pasts) + 160*e.numbers })
	env.Keep(e)
	return e
}

// Persist implements batch.Persister.
func (e *estimator) Persist(c *batch.Codec) {
	e.keys.Persist(c)
	c.Int64(&e.refreshes)
	c.Int(&e.numbers)
	batch.Each(c, &e.pasts, func(pasts *[]past) {
		batch.Each(c, pasts, func(p *past) {
			batch.Flat(c, &p.histories)
			batch.Flat(c, &p.last)
			c.Int64(&p.seen)
		})
	})
}

func (e *estimator) Lane() Lane {
	return Serial(func(b *batch.Batch) error {
		if e.Enhance != shed.Paper || leastRate(e.Samples) == 1 {
			return e.send(b)
		}
		e.held.Append(b)
		return nil
	})
}

func (e *estimator) End(step Step) (err error) {
	if !step.Refresh {
		return e.out.End(step, nil)
	}
	if e.held.Len > 0 {
		e.fitOthers()
		err = e.send(e.held)
		e.held.Reset()
	}
	if w := &e.weights; e.harmed > 0 && w.Spread > 0 {
		gate, harm := e.Samples[0].Gate, e.harm/float64(e.harmed)*w.Rows()/w.Spread
		if e.harm > float64(e.harmed)/4 { // a sample so poor shows only that the harm is at least this
			harm = max(harm, gate.Harm)
		} else if gate.Harm > 0 {
			harm = (harm + gate.Harm) / 2
		}
		gate.Harm = harm
	}
	e.harm, e.harmed, e.others = 0, 0, e.others[:0]
	if e.refreshes++; e.refreshes%patience == 0 {
		e.forget()
	}
	return e.out.End(step, err)
}

func (e *estimator) forget() {
	var gone []int32
	for _, id := range e.keys.IDs(nil) {
		if !slices.ContainsFunc(e.pasts[id], func(p past) bool { return p.seen >= e.refreshes-patience }) {
			for _, p := range e.pasts[id] {
				e.numbers -= len(p.histories)
			}
			gone, e.pasts[id] = append(gone, id), nil
		}
	}
	e.keys.Delete(gone)
}

func (e *estimator) send(b *batch.Batch) error {
	sampled := leastRate(e.Samples) < 1
	for i, part := range e.Parts {
		from := b.Cols[e.in.Position(part.From)]
		e.views[i] = batch.Vector{Type: part.To.Type, Fields: from.Fields[:3], Nulls: from.Nulls}
		if sampled {
			e.shown[i].Reset(0)
			e.shown[i].AppendRange(&e.views[i], 0, b.Len)
		}
		for row := 0; row < b.Len && sampled && !part.Scaled; row++ {
			e.shown[i].Fields[1].SetNull(row)
			e.shown[i].Fields[2].SetNull(row)
		}
	}
	if sampled {
		if err := e.refine(b); err != nil {
			return err
		}
	}
	e.rows.Len, e.rows.Cols = b.Len, e.rows.Cols[:0]
	for i, at := range e.from {
		switch {
		case at >= 0:
			e.rows.Cols = append(e.rows.Cols, b.Cols[at])
		case sampled:
			e.rows.Cols = append(e.rows.Cols, e.shown[e.part[i]])
		default:
			e.rows.Cols = append(e.rows.Cols, &e.views[e.part[i]])
		}
	}
	return e.out.Send(&e.rows)
}

// eachNumber visits the scaled numbers of one row. A total is taken for each row of the
// window, so that it compares with those of fuller and emptier windows; unit undoes that.
func (e *estimator) eachNumber(b *batch.Batch, row int, visit func(part, at int, unit float64, x shed.Estimate)) {
	for i, part := range e.Parts {
		fields, unit := b.Cols[e.in.Position(part.From)].Fields, 1.0
		if !part.Scaled {
			continue
		} else if part.Total {
			unit = e.weights.Rows()
		}
		_, from, to := agg.Numbers(fields[0], row)
		for at := range to - from {
			number := func(field int) float64 {
				numbers, first, _ := agg.Numbers(fields[field], row)
				if fields[field].IsNull(row) {
					return math.NaN()
				}
				return agg.NumberAt(numbers, first+at) / unit
			}
			visit(i, at, unit, shed.Estimate{Value: number(0), Lower: number(1), Upper: number(2), Variance: number(3) / unit})
		}
	}
}

// readRow sets read to the scaled numbers of one row.
func (e *estimator) readRow(b *batch.Batch, row int) {
	e.read = e.read[:0]
	e.eachNumber(b, row, func(_, _ int, _ float64, x shed.Estimate) { e.read = append(e.read, x) })
}

// fitOthers fits a prior to each number of the rows that are held.
func (e *estimator) fitOthers() {
	e.weights = e.Samples[0].Weights()
	for row := range e.held.Len {
		e.readRow(e.held, row)
		e.others = batch.Extend(e.others, len(e.read))
		for i, x := range e.read {
			if !math.IsNaN(x.Value) {
				e.others[i].Add(x.Value)
			}
		}
	}
}

// refine widens and sharpens the estimates that are shown, by their histories.
func (e *estimator) refine(b *batch.Batch) (err error) {
	e.weights = e.Samples[0].Weights()
	r := shed.Refresh{Unit: e.weights.Spread / (e.weights.Rows() * e.weights.Rows()), Rate: e.weights.Rate()}
	r.Start, r.End = e.Samples[0].Span()
	remembers := e.Remembers && !e.in.Flow.Once
	if remembers {
		e.keyCols = columns(e.keyCols, b, e.in.Positions(e.Keys))
		e.hashes = batch.Hash(e.hashes, e.keyCols, b.Len)
		e.ids = e.keys.Insert(e.ids, e.keyCols, e.hashes)
		e.pasts = batch.Extend(e.pasts, e.keys.Cap())
	}
	for row := range b.Len {
		var histories []shed.History
		if e.readRow(b, row); remembers {
			histories = e.recall(e.ids[row])
		}
		i := -1
		e.eachNumber(b, row, func(part, at int, unit float64, x shed.Estimate) {
			if i++; x.Lower == x.Upper && e.Parts[part].Total && x.Value > 0 || math.IsNaN(x.Value) {
				return // counted, and not estimated
			}
			e.harm, e.harmed = e.harm+min((x.Variance+1e-300)/(x.Value*x.Value+1e-300), 1), e.harmed+1
			history, others := new(shed.History), shed.Prior{}
			if remembers && !e.Parts[part].Repeated {
				history = &histories[i]
			}
			if i < len(e.others) && !e.Clusters && !e.Parts[part].Repeated {
				others = e.others[i].Without(x.Value)
			}
			r.Linear = e.Parts[part].Linear
			if refined := history.Refine(x, r, e.Enhance, others); err == nil && refined != x {
				err = e.show(part, row, at, unit, x, refined)
			}
		})
	}
	return err
}

// show writes those of a number's value and bounds that have changed.
func (e *estimator) show(part, row, at int, unit float64, old, refined shed.Estimate) error {
	if e.Parts[part].Total && old.Lower >= 0 { // what a sample misses of such a total can only add to it
		refined.Lower = min(old.Lower, refined.Value)
	}
	olds := [...]float64{old.Value, old.Lower, old.Upper}
	for field, x := range [...]float64{refined.Value, refined.Lower, refined.Upper} {
		if numbers, first, _ := agg.Numbers(e.shown[part].Fields[field], row); x != olds[field] && !math.IsNaN(x) {
			if err := agg.SetNumber(numbers, first+at, field, x*unit); err != nil {
				return err
			}
		}
	}
	return nil
}

// recall returns the histories of the numbers that were last read, for a row with this key.
func (e *estimator) recall(id int32) []shed.History {
	best, least := -1, math.Inf(1)
	for i, p := range e.pasts[id] {
		var distance float64
		for j, x := range e.read[:min(len(p.last), len(e.read))] {
			if gap := (x.Value - p.last[j]) * (x.Value - p.last[j]) / x.Variance; gap < math.Inf(1) {
				distance += gap
			}
		}
		if !e.Clusters || p.seen != e.refreshes && distance < least {
			best, least = i, distance
		}
	}
	if best < 0 {
		best, e.pasts[id] = len(e.pasts[id]), append(e.pasts[id], past{})
	}
	p := &e.pasts[id][best]
	e.numbers += max(len(e.read)-len(p.histories), 0)
	p.histories, p.last, p.seen = batch.Extend(p.histories, len(e.read)), p.last[:0], e.refreshes
	for i := 0; i < len(e.read) && e.Clusters; i++ {
		p.last = append(p.last, e.read[i].Value)
	}
	return p.histories
}
