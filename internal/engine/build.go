package engine

import (
	"context"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
)

// job is the operators of a plan, and the sources that feed them.
type job struct {
	session *Session
	env     *op.Env
	// phases are read one after another, and the feeds of one phase side by side.
	phases  []*phase
	domains map[*plan.Domain]*op.Domain
	clocks  map[*plan.Stamp]*op.Stamp
	rowsIn  int64
	// pastReturn, unless nil, is called when there is no more cause to start again,
	// as no source has more rows, or no more chance to, as a live one is about to be read.
	pastReturn func() error
	// flush is called after each step of a live source.
	flush func() error
}

type phase struct{ feeds []*feed }

func (s *Session) newJob(ctx context.Context, reject func(connect.Reject)) *job {
	env := &op.Env{Context: ctx, Workers: workers(s.config.Threads), ReviseMemory: int(s.settings.reviseMemory), Reject: reject}
	env.Memory.Limit = s.config.Memory
	return &job{session: s, env: env, domains: map[*plan.Domain]*op.Domain{}, clocks: map[*plan.Stamp]*op.Stamp{}}
}

// add builds the operators that send the rows of root to sink.
func (j *job) add(root *plan.Node, sink op.Operator) {
	last := &phase{}
	j.build(root, j.leaving(root, sink), last, nil)
	j.phases = append(j.phases, last)
}

func (j *job) domain(d *plan.Domain) *op.Domain {
	if j.domains[d] == nil {
		j.domains[d] = op.NewDomain(j.env, d)
	}
	return j.domains[d]
}

// leaving returns next for the rows of n, where they leave the domain of their windows.
func (j *job) leaving(n *plan.Node, next op.Operator) op.Operator {
	if n.Flow.Domain == nil {
		return next
	}
	return op.Count(&j.domain(n.Flow.Domain).Activity, next)
}

// build makes the operators of n and all below it. clock is the nearest Stamp
// that the rows will meet, if any.
func (j *job) build(n *plan.Node, next op.Operator, in *phase, clock *op.Stamp) {
	switch p := n.Op.(type) {
	case *plan.Scan:
		j.feedOf(p, in).attach(p.Fields, next, clock)
	case *plan.Values:
		j.build(valuesScan(p), next, in, clock)
	case *plan.Stamp:
		j.clocks[p] = op.NewStamp(j.env, n, p, next)
		j.build(n.In[0], j.leaving(n.In[0], j.clocks[p]), in, j.clocks[p])
	default:
		inputs, first := op.New(j.env, n, j.domain, next), n.First()
		if first >= 0 {
			before := &phase{}
			j.build(n.In[first], inputs[first], before, nil)
			j.phases = append(j.phases, before)
		}
		for i, input := range inputs {
			if i != first {
				j.build(n.In[i], input, in, clock)
			}
		}
	}
}

// feedOf returns the feed of a source in a phase. A live source is read once
// only, in the last phase that needs it.
func (j *job) feedOf(s *plan.Scan, in *phase) *feed {
	same := func(f *feed) bool { return f.source == s.Source && f.rate == s.Rate }
	if at := slices.IndexFunc(in.feeds, same); at >= 0 {
		return in.feeds[at]
	}
	f := &feed{source: s.Source, rate: s.Rate, live: s.Live}
	for _, earlier := range j.phases {
		if at := slices.IndexFunc(earlier.feeds, same); at >= 0 && s.Live {
			f, earlier.feeds = earlier.feeds[at], slices.Delete(slices.Clone(earlier.feeds), at, at+1)
		}
	}
	in.feeds = append(in.feeds, f)
	return f
}

func valuesScan(v *plan.Values) *plan.Node {
	rows := make([][]any, len(v.Rows))
	for i, row := range v.Rows {
		for _, e := range row {
			rows[i] = append(rows[i], e.Value)
		}
	}
	source := &connect.Stored{Batches: []*batch.Batch{batch.Of(plan.Types(v.Cols), rows)}}
	scan := &plan.Scan{Source: source, Cols: v.Cols}
	for i := range v.Cols {
		scan.Fields = append(scan.Fields, i)
	}
	return &plan.Node{Op: scan, Cols: v.Cols}
}

func (j *job) feeds() (feeds []*feed) {
	for _, p := range j.phases {
		feeds = append(feeds, p.feeds...)
	}
	return feeds
}

// run reads all the sources to their ends.
func (j *job) run() error {
	for _, p := range j.phases {
		if j.pastReturn != nil && slices.ContainsFunc(p.feeds, (*feed).isLive) {
			if err := j.pastReturn(); err != nil {
				return err
			}
		}
		if err := j.pump(p.feeds); err != nil {
			return err
		}
	}
	return nil
}
