package op

import (
	"cmp"
	"errors"
	"sync"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// learner runs a model for each key. It puts off the rows until flush, when each model
// takes all of its own in one go, and different models run on different threads.
type learner struct {
	*plan.Learning
	env        *Env
	args, keys []*batch.Vector // in the pool
	out        *batch.Vector
	omissions  omissions

	pupils []*pupil // by key; nil if it has no series
	due    []*pupil // those that have something for flush to do
	held   int      // the bytes of the models
	desks  []agg.Desk
	mu     sync.Mutex // during flush, of out, held, omissions and err
	err    error
}

// pupil is the model of one series.
type pupil struct {
	model agg.Model // nil until its first rows are learnt
	bytes int
	next  int // the first position that has not been taken

	rows  []int32 // taken, and yet to be learnt
	last  int32   // once the series has ended, the row that gets the saved model; or -1
	ended bool
	due   bool
}

// pupilBytes is what a pupil takes besides its model.
const pupilBytes = 128

func newLearner(o *over, call *plan.Analytic, out *batch.Vector) *learner {
	l := &learner{Learning: call.Learning, env: o.out.env, out: out, desks: make([]agg.Desk, o.out.env.Workers.Count())}
	inputs := o.columns(l.Inputs...)
	l.args, l.keys = inputs[:len(l.Args)], inputs[len(l.Args):]
	l.omissions = omissions{name: l.Name, why: l.Why, live: o.in.Flow.Live}
	o.omissions = append(o.omissions, &l.omissions)
	for i := 0; i < len(l.desks) && !l.Saves; i++ {
		l.desks[i].Put = l.put
	}
	return l
}

func (l *learner) put(rows []int32, answers *batch.Vector, from []int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.out.Put(rows, answers, from)
}

func (l *learner) advance(s *series) (answered, needed int) {
	at, end := byKey(&l.pupils, s.key), s.end()
	if end == 0 {
		return 0, 0
	}
	if *at == nil {
		*at = &pupil{last: -1}
	}
	p := *at
	for l.enlist(p); p.next < end; p.next++ {
		p.rows = append(p.rows, int32(s.row(p.next)))
	}
	if !l.Saves || l.Every > 0 {
		return end, end
	}
	if !s.closed {
		return end - 1, end - 1
	}
	p.last = int32(s.row(end - 1))
	return end, end
}

func (l *learner) enlist(p *pupil) {
	if !p.due {
		p.due, l.due = true, append(l.due, p)
	}
}

func (l *learner) forget(key int32) {
	if at := byKey(&l.pupils, key); *at != nil {
		l.enlist(*at)
		(*at).ended, *at = true, nil
	}
}

func (l *learner) flush() error {
	const worthThreads = 256 // rows
	rows := 0
	for _, p := range l.due {
		rows += len(p.rows)
	}
	// Threads go either to the keys or, if there is one, to its model.
	var across, within batch.Workers = batch.Alone{}, l.env.Workers
	if len(l.due) > 1 && rows >= worthThreads {
		across, within = within, across
	}
	batch.Share(across, len(l.due), func(worker, i int) { l.teach(l.due[i], &l.desks[worker], within) })
	clear(l.due)
	l.due = l.due[:0]
	return l.err
}

// teach runs a model on its rows.
func (l *learner) teach(p *pupil, d *agg.Desk, workers batch.Workers) {
	leftOut, err := 0, l.start(p)
	for rows := p.rows; len(rows) > 0 && err == nil; err = cmp.Or(err, l.env.Context.Err()) {
		n, saves := min(len(rows), batch.Size), false
		if l.Every > 0 {
			until := l.Every - int64(p.next-len(rows))%l.Every
			n, saves = int(min(int64(n), until)), until <= int64(n)
		}
		leftOut += p.model.Run(d, l.args, rows[:n], workers)
		if l.Saves {
			l.put(rows[:n], batch.VectorOf(l.Type, nil), make([]int32, n))
		}
		if saves {
			err = l.save(p, rows[n-1])
		}
		rows = rows[n:]
	}
	if p.last >= 0 && err == nil {
		err = l.save(p, p.last)
	}
	before := p.bytes
	if p.rows, p.due, p.bytes = p.rows[:0], false, 0; p.ended {
		p.model = nil
	} else if p.model != nil {
		p.bytes = pupilBytes + 4*cap(p.rows) + p.model.Bytes()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held, l.err = l.held+p.bytes-before, cmp.Or(l.err, err)
	l.omissions.count += int64(leftOut)
}

// start gives a new pupil its model: the saved one for its key, if there is one.
func (l *learner) start(p *pupil) (err error) {
	if p.model != nil {
		return nil
	}
	if len(l.Models) > 0 {
		key := batch.NewVectors(plan.Types(l.Inputs[len(l.Args):]))
		for i, v := range key {
			v.Gather(l.keys[i], p.rows[:1])
		}
		l.mu.Lock()
		id := l.Keys.Find(nil, key, batch.Hash(nil, key, 1))[0]
		if l.mu.Unlock(); id >= 0 {
			p.model, err = l.Load(l.Models[id])
			return err
		}
	}
	p.model = l.New()
	return nil
}

func (l *learner) save(p *pupil, row int32) error {
	saved := l.Save(p.model)
	if len(saved) > batch.MaxSpan {
		return errors.New("the model is too large to be one value; lower memory_mb")
	}
	l.put([]int32{row}, &batch.Vector{Type: l.Type, Spans: []batch.Span{batch.SpanOf(0, len(saved))}, Data: saved}, []int32{0})
	return nil
}

func (l *learner) bytes() int { return l.held + 8*cap(l.pupils) }

// Persist implements batch.Persister. Between steps no pupil is due.
func (l *learner) Persist(c *batch.Codec) {
	batch.Each(c, &l.pupils, func(at **pupil) {
		if !c.If(*at != nil) {
			return
		}
		if c.Loading() {
			*at = &pupil{model: l.New(), last: -1}
		}
		p := *at
		c.Int(&p.next)
		if p.model.Persist(c); c.Loading() && c.Err() == nil {
			p.bytes = pupilBytes + p.model.Bytes()
			l.held += p.bytes
		}
	})
}
