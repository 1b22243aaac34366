package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
)

// job is the operators of some plans, and the sources that feed them.
type job struct {
	session *Session
	env     *op.Env
	graph   *plan.Graph
	sinks   []op.Operator // by plan
	inputs  map[*plan.Step][]op.Operator
	// phases are read one after another, and the feeds of one phase side by side.
	phases  []*phase
	domains map[*plan.Domain]*op.Domain
	clocks  map[*plan.Step]*op.Stamp
	meters  map[*plan.Step]*meter // nil unless the steps are to be measured
	made    map[*plan.Step]made
	global  *query // the one that reads GLOBAL, if any
	// bundled says that aggregations may share summaries. A floating sum can then depend,
	// in its last bits, on what runs beside it.
	bundled  bool
	bundles  []*op.Bundle
	rowsIn   int64
	governor *governor             // nil unless accuracy may be given up
	spent    map[*plan.Shed]*gauge // the time after each elastic shedder
	// pastReturn, unless nil, is called when there is no more cause to start again,
	// as no source has more rows, or no more chance to, as a live one is about to be read.
	pastReturn func() error
	// flush is called after each step of a live source.
	flush func() error
}

// made is what the operators of one step added to the job's Env.
type made struct {
	states   []op.State
	from, to int // their accounts
}

type phase struct {
	number int // as in plan.Step
	views  []*op.Latest
	feeds  []*feed
	gather func() error // or nil
}

// newEnv returns what the operators of one job share.
func (s *Session) newEnv(ctx context.Context, reject func(connect.Reject)) *op.Env {
	env := &op.Env{Context: agg.WithMemory(ctx, s.config.Memory), Workers: workers(s.config.Threads), ReviseMemory: int(s.settings.reviseMemory), Reject: reject}
	env.Memory.Limit, env.Memory.Claim, env.Notice = s.config.Memory, Claim(ctx), s.config.Notice
	return env
}

func (s *Session) newJob(ctx context.Context, reject func(connect.Reject)) *job {
	return &job{session: s, env: s.newEnv(ctx, reject), inputs: map[*plan.Step][]op.Operator{}, domains: map[*plan.Domain]*op.Domain{},
		spent: map[*plan.Shed]*gauge{}, made: map[*plan.Step]made{}, clocks: map[*plan.Step]*op.Stamp{}, flush: func() error { return nil }}
}

// build makes the operators that send the rows of each root to its sink.
func (j *job) build(roots []*plan.Node, sinks []op.Operator) (err error) {
	if j.graph, err = plan.Share(roots...); err != nil {
		return err
	}
	j.assemble(sinks)
	return nil
}

// assemble makes the operators of the job's graph.
func (j *job) assemble(sinks []op.Operator) {
	j.sinks = sinks
	for _, step := range j.graph.Steps {
		j.operators(step)
	}
	slices.SortFunc(j.phases, func(a, b *phase) int { return cmp.Compare(b.number, a.number) })
}

func (j *job) domain(d *plan.Domain) *op.Domain {
	if j.domains[d] == nil {
		j.domains[d] = op.NewDomain(j.env, d)
	}
	return j.domains[d]
}

// operators returns what takes each input of a step. It is made on the first
// call, after all that comes downstream.
func (j *job) operators(step *plan.Step) []op.Operator {
	if inputs, made := j.inputs[step]; made {
		return inputs
	}
	n, next := step.Node, j.consumers(step)
	accounts, states := len(j.env.Memory.Accounts()), len(j.env.States)
	var m *meter
	if j.meters != nil {
		m = &meter{from: accounts}
		j.meters[step], next = m, &metered{next, &m.out}
	}
	var inputs []op.Operator
	switch p := n.Op.(type) {
	case *plan.Scan:
		f := j.phase(step).feed(p)
		f.steps = append(f.steps, step)
		f.attach(p, next, j.clockAfter(step))
	case *plan.Values:
		scan := valuesScan(p)
		j.phase(step).feed(scan).attach(scan, next, j.clockAfter(step))
	case *plan.Stamp:
		j.clocks[step] = op.NewStamp(j.env, n, p, next)
		inputs = append(inputs, j.clocks[step])
	case *plan.Gather:
		j.phase(step).gather = func() error { return j.gather(step, next) }
	case *plan.Latest:
		latest, in := op.NewLatest(j.env, n, next), j.phase(step)
		inputs, in.views = append(inputs, latest), append(in.views, latest)
	default:
		inputs = op.New(j.env, n, j.domain, next)
		if s, ok := p.(*plan.Shed); ok && s.Elastic {
			j.spent[s] = new(gauge)
			inputs[0] = &metered{inputs[0], j.spent[s]}
		}
	}
	j.made[step] = made{j.env.States[states:], accounts, len(j.env.Memory.Accounts())}
	if m != nil {
		m.to = len(j.env.Memory.Accounts())
		for i, input := range inputs {
			inputs[i] = &metered{input, &m.in}
		}
	}
	j.inputs[step] = inputs
	return inputs
}

// clockAfter returns the nearest Stamp that the rows of a step meet in their phase, if any.
func (j *job) clockAfter(step *plan.Step) *op.Stamp {
	for _, l := range step.Out {
		if l.To == nil || l.To.Node.First() == l.Side {
			continue
		}
		if clock := j.clocks[l.To]; clock != nil {
			return clock
		}
		if clock := j.clockAfter(l.To); clock != nil {
			return clock
		}
	}
	return nil
}

func (j *job) phase(step *plan.Step) *phase {
	if at := slices.IndexFunc(j.phases, func(p *phase) bool { return p.number == step.Phase }); at >= 0 {
		return j.phases[at]
	}
	p := &phase{number: step.Phase}
	j.phases = append(j.phases, p)
	return p
}

func (p *phase) feed(s *plan.Scan) *feed {
	if at := slices.IndexFunc(p.feeds, func(f *feed) bool { return f.source == s.Source && f.rate == s.Rate }); at >= 0 {
		return p.feeds[at]
	}
	f := &feed{source: s.Source, rate: s.Rate, live: s.Live}
	p.feeds = append(p.feeds, f)
	return f
}

func valuesScan(v *plan.Values) *plan.Scan {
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
	return scan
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
		for _, view := range p.views {
			if err := view.Send(); err != nil {
				return err
			}
		}
		if err := j.pump(p.feeds); err != nil {
			return err
		}
		if p.gather != nil {
			if err := p.gather(); err != nil {
				return err
			}
		}
	}
	return nil
}
