package agg

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

// Spread is a State that holds rows, and so stays at its site. Its result for the
// rows of all sites is found by asking each of them questions, in rounds.
type Spread interface {
	State
	// Answer answers a question about one slot.
	Answer(ctx context.Context, slot int32, q *mine.Question, workers batch.Workers) (*mine.Answer, error)
	// Gather runs the rounds. It reads no slot, and calls of it may overlap.
	Gather(ctx context.Context, parties mine.Parties) (*mine.Answer, error)
	// report is Rows for the result of Gather, in a new State.
	report(ctx context.Context, all *mine.Answer, workers batch.Workers, emit func(int, *batch.Batch) error) error
}

// Crossing says how an aggregate is computed across sites.
type Crossing struct {
	// Local is what a site computes, and Final what gives the result from the BYTEA
	// values that the sites' answers come to.
	Local, Final *Aggregate
	// Rounds says that the State of Local is a Spread, and that Final takes an encoded
	// result of Gather. Otherwise it takes the sites' encoded states.
	Rounds bool
	// Rows says that the state is the rows themselves, which no summary can replace.
	Rows bool
}

// Cross returns the Crossing of a call that Resolve bound as a, or says why it has none.
func Cross(f *Function, c Call, a *Aggregate) (Crossing, error) {
	local := a
	switch a.New().(type) {
	case *lossyItemsets: // it keeps short panes as they are, and the exact answer is within any error
		c.Params = maps.Clone(c.Params)
		delete(c.Params, "error")
		var err error
		if local, err = Resolve(f, c); err != nil {
			return Crossing{}, err
		}
	case Spread:
	default:
		switch {
		case f.Name == "wavelet":
			return Crossing{}, fmt.Errorf("%s summarises one series in order, so it cannot be merged across sites", f.Name)
		case f.Name == "correlations" && c.Params["step"].Value != nil: // like GROUP BY key and step
		case a.Unbounded || f.Name == "frequent_itemsets": // of a cube, which keeps the baskets of a short frame
			return Crossing{}, fmt.Errorf("this call of %s keeps the values of its rows, which would have to leave their sites", f.Name)
		}
		return Crossing{Local: a, Final: Final(a)}, nil
	}
	_, counts := local.New().(*itemCounts)
	final := &Aggregate{Args: []batch.Type{batch.Bytes.Type()}, Columns: a.Columns, Approximate: a.Approximate, Unbounded: true,
		New: func() State { return &gathered{of: local, columns: len(a.Columns)} }}
	return Crossing{Local: local, Final: final, Rounds: true, Rows: !counts}, nil
}

// Summariser returns a State of Partial(c.Local) for one block of rows. Its random choices follow
// from the salt too, or a row would have the same luck as its like at that place in every other block.
func (c Crossing) Summariser(salt int64) State {
	s := c.Local.New()
	if sample, ok := s.(*samples); ok {
		sample.seed ^= salt
	}
	return withResult(s, encodings{s})
}

// gathered keeps an encoded result of Gather in each slot.
type gathered struct {
	of      *Aggregate
	columns int
	answers [][]byte
	bytes   int
}

func (s *gathered) Grow(n int) { s.answers = batch.Extend(s.answers, n) }

func (s *gathered) set(slot int32, answer []byte) {
	s.bytes, s.answers[slot] = s.bytes+len(answer)-len(s.answers[slot]), answer
}

func (s *gathered) Add(slots []int32, args []*batch.Vector) error {
	for i, slot := range slots {
		if !args[0].IsNull(i) {
			s.set(slot, slices.Clone(args[0].Text(i)))
		}
	}
	return nil
}

func (s *gathered) Merge(to, from []int32) {
	for i, slot := range from {
		if s.answers[slot] != nil {
			s.set(to[i], s.answers[slot])
		}
	}
}

func (s *gathered) Clear(slots []int32) {
	for _, slot := range slots {
		s.set(slot, nil)
	}
}

func (s *gathered) Encode(e *batch.Encoder, slot int32) { e.Bytes(s.answers[slot]) }
func (s *gathered) Decode(d *batch.Decoder, slot int32) { s.set(slot, slices.Clone(d.Bytes())) }
func (s *gathered) Bytes() int                          { return s.bytes + 24*cap(s.answers) }

func (s *gathered) Rows(ctx context.Context, slot int32, workers batch.Workers, emit func(int, *batch.Batch) error) error {
	if len(s.answers[slot]) == 0 {
		return nil
	}
	d := &batch.Decoder{Buf: s.answers[slot]}
	all := DecodeAnswer(d)
	if d.Err != nil {
		return d.Err
	}
	return s.of.New().(Spread).report(ctx, all, workers, func(worker int, rows *batch.Batch) error {
		if len(rows.Cols) < s.columns { // an exact count is its own lower and upper bound
			rows = &batch.Batch{Len: rows.Len, Cols: append(slices.Clip(rows.Cols), rows.Cols[1], rows.Cols[1])}
		}
		return emit(worker, rows)
	})
}

func (b *baskets) party(m *mine.Miner) mine.Party {
	return mine.Party{Store: b.Store, Miner: m, Words: b.elem.Kind.Layout() == batch.InData}
}

// share returns the support as Gather takes it.
func (q itemsetQuery) share() mine.Ratio {
	if q.support == nil {
		return mine.Ratio{}
	}
	return ratioOf(q.support)
}

func (s *itemsets) Answer(ctx context.Context, slot int32, q *mine.Question, workers batch.Workers) (*mine.Answer, error) {
	return s.party(&s.miner).Answer(ctx, slot, q, workers)
}

func (s *itemsets) Gather(ctx context.Context, parties mine.Parties) (*mine.Answer, error) {
	all, err := mine.Gather(ctx, parties, s.query.Query, s.query.share())
	return all, advise(err, s.function, "across sites every frequent set is counted, whatever the kind; raise support or set max_size")
}

func (s *itemsets) report(ctx context.Context, all *mine.Answer, workers batch.Workers, emit func(int, *batch.Batch) error) error {
	s.transactions = all.Rows
	return advise(s.party(&s.miner).Report(ctx, all, s.query.over(ctx, all.Rows), nil, workers, s.rows.to(workers, emit)), s.function, s.remedy)
}

func (s *contrast) Answer(ctx context.Context, slot int32, q *mine.Question, workers batch.Workers) (*mine.Answer, error) {
	return s.sides.party(&s.miner).Answer(ctx, 2*slot+int32(bit(!q.Others)), q, workers)
}

func (s *contrast) Gather(ctx context.Context, parties mine.Parties) (*mine.Answer, error) {
	all, err := mine.GatherContrast(ctx, parties, s.query.Query, s.query.share())
	return all, advise(err, "contrast_itemsets", "raise support or set max_size")
}

func (s *contrast) report(ctx context.Context, all *mine.Answer, workers batch.Workers, emit func(int, *batch.Batch) error) error {
	if s.flagged, s.others = all.Rows, all.OtherRows; len(all.Counts) != all.Found.Len() {
		return batch.ErrCorrupt
	}
	return s.sides.party(&s.miner).Report(ctx, all, mine.Query{}, &s.ratio, workers, s.rows.to(workers, emit))
}

// named returns the values that have these names, which are their encodings.
func (s *itemCounts) named(names []string) ([]*batch.Vector, error) {
	values := batch.NewVector(s.item)
	for _, name := range names {
		d := batch.Decoder{Buf: []byte(name)}
		if d.Value(values); d.Err != nil {
			return nil, d.Err
		}
	}
	return []*batch.Vector{values}, nil
}

func (s *itemCounts) Answer(_ context.Context, slot int32, q *mine.Question, _ batch.Workers) (*mine.Answer, error) {
	a, b := &mine.Answer{Rows: s.total.at[slot]}, s.items
	values, err := s.named(q.Names)
	if err := cmp.Or(err, b.err, s.total.err); err != nil {
		return nil, err
	}
	ids := b.intern(repeat(nil, slot, len(q.Names)), values)
	for i := range q.Count.Size() {
		a.Counts = append(a.Counts, b.entries[ids[q.Count.Set(i)[0]]].count)
	}
	for _, id := range ids { // so that those that were not there go again
		b.change(slot, id, 0)
	}
	b.sweep()
	if q.Find == nil {
		return a, nil
	}
	for _, id := range s.best(slot, q.Least(a.Rows), cmp.Or(q.Find.Top, q.Limit+1)) {
		var e batch.Encoder
		e.Value(b.cols[0], int(id))
		a.Found.Append(mine.Label(len(a.Names)))
		a.Names, a.Found.Counts = append(a.Names, string(e.Buf)), append(a.Found.Counts, b.entries[id].count)
	}
	a.Overflow = len(a.Names) > q.Limit
	return a, nil
}

func (s *itemCounts) Gather(ctx context.Context, parties mine.Parties) (*mine.Answer, error) {
	q := itemsetQuery{Query: mine.Query{MaxSize: 1}, support: s.support}
	if s.support == nil {
		q.Top = s.top
	}
	all, err := mine.Gather(ctx, parties, q.Query, q.share())
	return all, advise(err, "frequent_items", "raise support, or give an error")
}

func (s *itemCounts) report(ctx context.Context, all *mine.Answer, workers batch.Workers, emit func(int, *batch.Batch) error) error {
	values, err := s.named(all.Names)
	if err != nil {
		return err
	}
	s.Grow(1)
	s.total.at[0] = all.Rows
	ids := s.items.intern(repeat(nil, 0, len(all.Names)), values)
	for i, count := range all.Found.Counts {
		if id := ids[all.Found.Set(i)[0]]; s.items.entries[id].count == 0 { // values that are equal may differ in their encodings
			s.items.change(0, id, count)
		}
	}
	return s.Rows(ctx, 0, workers, emit)
}
