package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

func (r *script) explain(st *sql.Explain) error {
	q := r.newQuery(st.Query, r.catalog.objects)
	if !st.Analyze && (st.Standing || st.Query.Emit != "") && !r.readsGlobal(st.Query) && r.hosted(st.Query) {
		q = r.newQuery(st.Query, asFollowed(r.catalog.objects))
		q.settings.Standing = true
	}
	err := q.check()
	if err != nil {
		return err
	}
	names := explained(st)
	if q.measured = st.Analyze; q.measured {
		err = r.runNow(q)
	} else {
		q.job = r.newJob(r.ctx, nil)
		q.job.meters = map[*plan.Step]*meter{}
		err = q.job.build([]*plan.Node{q.planned.Root}, []op.Operator{op.Discard{}})
	}
	if err != nil && (!errors.Is(err, ErrInterrupted) || !q.done()) {
		return err
	}
	t := &tree{job: q.job}
	t.add(q.job.graph.Roots[slices.IndexFunc(q.job.sinks, func(sink op.Operator) bool { return !q.measured || sink == q.hold })].From, "", "")
	for i, row := range t.rows {
		t.rows[i] = row[:len(names)]
	}
	r.answer(names, t.rows)
	return err
}

// asFollowed returns a host's objects as a standing query sees them, in which streams never end.
func asFollowed(objects []*plan.Object) []*plan.Object {
	objects = slices.Clone(objects)
	for i, o := range objects {
		if o.Kind == sql.StreamObject && o.Source != nil {
			followed := *o
			followed.Source, objects[i] = unending{o.Source}, &followed
		}
	}
	return objects
}

// unending is a source that is planned as live, and never scanned.
type unending struct{ connect.Source }

func (u unending) Info() connect.Info {
	info := u.Source.Info()
	info.Live, info.Endless = true, true
	return info
}

// explained returns the names of the columns of EXPLAIN.
func explained(st *sql.Explain) []string {
	if st.Analyze {
		return []string{"plan", "sends", "state", "rows", "time", "peak"}
	}
	return []string{"plan", "sends", "state"}
}

// tree is the rows of EXPLAIN.
type tree struct {
	*job
	shared []*plan.Step // those shown so far
	rows   [][]any
}

// add adds a step and its inputs. lead starts its own line, and indent theirs.
func (t *tree) add(step *plan.Step, lead, indent string) {
	n, m := step.Node, t.meters[step]
	row := make([]any, 6)
	if t.rows = append(t.rows, row); slices.Contains(t.shared, step) {
		row[0] = fmt.Sprintf("%s[shared %d]", lead, slices.Index(t.shared, step)+1)
		return
	}
	if row[0], row[1] = lead+n.Op.String(), n.Flow.Mode.String(); len(step.Out) > 1 {
		t.shared = append(t.shared, step)
		row[0] = fmt.Sprintf("%s[shared %d] %s", lead, len(t.shared), n.Op)
	}
	var peak int64
	for _, account := range t.env.Memory.Accounts()[m.from:m.to] {
		row[2], peak = bound(n), peak+max(account.Peak, int64(account.Bytes()))
	}
	row[3] = fmt.Sprint(m.out.rows.Load())
	if len(step.In) > 0 {
		row[4] = fmt.Sprintf("%.3f ms", float64(max(m.in.nanos.Load()-m.out.nanos.Load(), 0))/1e6)
	}
	if m.to > m.from {
		row[5] = op.Size(peak)
	}
	for i, l := range step.In {
		if i == len(step.In)-1 {
			t.add(l.From, indent+"└─ ", indent+"   ")
		} else {
			t.add(l.From, indent+"├─ ", indent+"│  ")
		}
	}
}

// bound says what a node that has state keeps, and what limits that.
func bound(n *plan.Node) string {
	what, until := "rows", " that later ones may need"
	switch p := n.Op.(type) {
	case *plan.Window:
		return "rows within " + p.Text
	case *plan.Latest:
		return "rows of one refresh"
	case *plan.Shed:
		return "a count for each of the recent panes"
	case *plan.Estimate:
		return "a history for each recent group"
	case *plan.Sort:
		if p.Top != plan.NoLimit {
			return fmt.Sprintf("the best %d rows", p.Top)
		}
		until = " until the input ends"
	case *plan.Aggregate:
		what, until = "a summary for each group", " until the input ends"
		if slices.ContainsFunc(p.Calls, func(c *plan.Summary) bool { return c.Unbounded }) {
			what = "values for each group"
		} else if len(p.Keys) == 0 {
			what = "one summary"
		}
		if p.Window != nil {
			return what + " in each pane within " + p.Window.Text
		}
		if what == "one summary" {
			return what
		}
	}
	switch {
	case n.Flow.Domain != nil:
		return what + " of one refresh"
	case n.First() >= 0:
		return what + " of the table that is read first"
	}
	return what + until
}
