package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// matchResult makes the rows that matches give. As each is found it lists the rows of the
// pool that its terms read, and flush then makes each column for many matches at once.
type matchResult struct {
	m     *recognizer
	out   *sender
	names *batch.Vector // of the variables

	// By row of the result: its own row, its match's number or 0, and when that match's first row came.
	own     []int32
	numbers []int64
	firsts  *batch.Vector
	places  []*placed

	// If there are summaries: the rows of all the matches, and where each match is among those.
	summaries []*matchSummary // by term; nil for one that is none
	sums      bool
	members   []member
	spans     []matchSpan

	whole  batch.Batch
	order  []int32
	found  []int
	sorter batch.Sorter
}

// placed is what a Place has found for each row of the result: a row of the pool or a variable, or -1.
type placed struct {
	plan.Place
	classifies bool
	picks      []int32
}

// member is a row of a match. shown is its row of the result, or -1.
type member struct{ row, variable, shown int32 }

// matchSpan is the members of one match, and its rows of the result.
type matchSpan struct{ from, to, shownFrom, shownTo int32 }

func newMatchResult(m *recognizer, out *sender) *matchResult {
	r := &matchResult{m: m, out: out, names: batch.NewVector(batch.Text.Type()), firsts: batch.NewVector(batch.Int.Type()),
		summaries: make([]*matchSummary, len(m.Shown))}
	for _, v := range m.Variables {
		r.names.AppendValue(v.Name)
	}
	r.names.AppendValue(nil) // so that it is never empty
	for i, t := range m.Shown {
		switch r.whole.Cols = append(r.whole.Cols, batch.NewVector(t.Result.Type)); {
		case t.Kind == plan.TermSummary:
			r.summaries[i], r.sums = newMatchSummary(m, t), true
		case (t.Kind == plan.TermValue || t.Kind == plan.TermClassifier) && r.placeOf(t) == nil:
			r.places = append(r.places, &placed{Place: t.Place, classifies: t.Kind == plan.TermClassifier})
		}
	}
	return r
}

func (r *matchResult) placeOf(t *plan.Term) *placed {
	for _, p := range r.places {
		if p.Place == t.Place && p.classifies == (t.Kind == plan.TermClassifier) {
			return p
		}
	}
	return nil
}

// addUnmatched lists a row that is in no match, if such are shown.
func (r *matchResult) addUnmatched(s *series, at int) {
	if r.m.Rows == sql.WithUnmatched {
		r.add(s, &attempt{start: at})
	}
}

// add lists the match at the start of x.
func (r *matchResult) add(s *series, x *attempt) {
	if x.length == 0 && r.m.Rows == sql.OmitEmpty || r.m.err != nil {
		return
	}
	search, first, from := &r.m.search, int32(s.row(x.start)), len(r.own)
	rows, each := s.rows.all()[x.start-s.base:][:x.length], r.m.Rows != sql.OneRow && x.length > 0
	if !each {
		r.own = append(r.own, first)
	}
	for i := 0; i < len(rows) && (each || r.sums); i++ {
		state, shown := search.stateAt(rows[i]), -1
		if each && !state.Hidden {
			shown, r.own = len(r.own), append(r.own, rows[i])
		}
		if r.sums {
			r.members = append(r.members, member{rows[i], int32(state.Variable), int32(shown)})
		}
	}
	if r.sums {
		r.spans = append(r.spans, matchSpan{int32(len(r.members) - len(rows)), int32(len(r.members)), int32(from), int32(len(r.own))})
	}
	for range len(r.own) - from {
		r.numbers, r.firsts.Ints = append(r.numbers, x.number), append(r.firsts.Ints, r.m.arrival.Ints[first])
	}
	for _, p := range r.places {
		if each && !p.Final {
			r.run(p, s, x.start, rows)
			continue
		}
		for pick := r.pick(p, s, search.locate(s, x, &p.Place)); len(p.picks) < len(r.own); {
			p.picks = append(p.picks, pick)
		}
	}
	if len(r.own)+len(r.members) >= worthThreads*batch.Size {
		r.flush()
	}
}

// run lists what a place finds as each row of a match is added.
func (r *matchResult) run(p *placed, s *series, start int, rows []int32) {
	r.found = r.found[:0]
	for i, row := range rows {
		state, at := r.m.search.stateAt(row), -1
		if p.Among.Has(state.Variable) {
			r.found = append(r.found, start+i)
		}
		if n := len(r.found); n > p.Skip && p.First {
			at = r.found[p.Skip]
		} else if n > p.Skip {
			at = r.found[n-1-p.Skip]
		}
		if !state.Hidden {
			p.picks = append(p.picks, r.pick(p, s, at))
		}
	}
}

// pick returns what a place stands for, given the position of its row in the match, or -1.
func (r *matchResult) pick(p *placed, s *series, at int) int32 {
	switch {
	case at < 0:
		return -1
	case p.classifies:
		return int32(r.m.search.stateAt(int32(s.row(at))).Variable)
	}
	return s.rowOrNone(at + p.Shift)
}

// flush sends the rows that are listed, in the order in which their matches began.
func (r *matchResult) flush() {
	if len(r.own) > 0 && r.m.err == nil {
		r.m.fail(r.send())
	}
	r.own, r.numbers, r.firsts.Ints, r.members, r.spans = r.own[:0], r.numbers[:0], r.firsts.Ints[:0], r.members[:0], r.spans[:0]
	for _, p := range r.places {
		p.picks = p.picks[:0]
	}
}

func (r *matchResult) send() error {
	for i, t := range r.m.Shown {
		switch col := r.whole.Cols[i]; t.Kind {
		case plan.TermOwn:
			col.Gather(r.m.columns(t.Of)[0], r.own)
		case plan.TermValue:
			col.GatherOrNull(r.m.columns(t.Of)[0], r.placeOf(t).picks)
		case plan.TermClassifier:
			col.GatherOrNull(r.names, r.placeOf(t).picks)
		case plan.TermNumber:
			col.Reset(len(r.numbers))
			for row, number := range r.numbers {
				if col.Ints[row] = number; number == 0 {
					col.SetNull(row)
				}
			}
		default:
			if err := r.summaries[i].fill(col, r); err != nil {
				return err
			}
		}
	}
	r.order = batch.Iota(r.order, 0, len(r.own))
	r.sorter.Sort(r.order, []batch.Order{{}}, []*batch.Vector{r.firsts})
	return r.out.sendRows(&r.whole, r.order, nil)
}

func (r *matchResult) bytes() int {
	n := r.whole.Bytes() + (24+batch.SortBytes+4*len(r.places))*cap(r.own) + 12*cap(r.members) + 16*cap(r.spans)
	for _, s := range r.summaries {
		if s != nil {
			n += s.state.Bytes() + 16*cap(s.rows)
		}
	}
	return n
}
