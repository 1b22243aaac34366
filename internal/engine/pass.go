package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/window"
)

// pass is one attempt at running some queries together.
//
// Two things about a file are guessed so that one pass is usually enough: the
// types of its columns, from its first rows, and that it is nearly in time order.
// While the results are held back, a wrong guess only makes the pass start again.
// So does any failure of several queries on files, which then run in smaller company.
type pass struct {
	*script
	job     *job
	queries []*query
	live    bool
	guessed bool
	past    bool // there is no more cause or chance to start again

	rejects     []connect.Reject // held back with the results
	rejectBytes int
	spilt       int64 // rejects that were too many to hold, and so were reported early
}

// How many bytes of a result are held at most, where there is a choice: so that its
// query can start again, and so that it can share the pass of an earlier query.
const (
	holdBytes  = 16 << 20
	shareBytes = 64 << 20
)

// errCrowded says that the first query of a pass has too large a result to wait for the others.
var errCrowded = errors.New("the result is too large to hold")

// run runs the first of some queries to its end, and the others if it can.
func (r *script) run(queries []*query) error {
	for disordered := false; ; {
		p := &pass{script: r, queries: queries, live: queries[0].live}
		if err := p.start(); err != nil {
			return err
		}
		err := p.attempt(disordered)
		if err == nil {
			return nil
		}
		shown := slices.ContainsFunc(queries, func(q *query) bool { return q.hold.released.Load() && !q.done() })
		widened := slices.ContainsFunc(p.job.feeds(), func(f *feed) bool { return f.source.Widen(err) })
		queries = slices.DeleteFunc(slices.Clone(queries), (*query).done)
		switch final := shown || p.live && p.past || len(queries) == 0 || r.ctx.Err() != nil || r.interrupted.Err() != nil; {
		case final && widened:
			return fmt.Errorf("%w; the query cannot start again by itself, since rows of its result have gone out", err)
		case final:
			return err
		case widened:
			for _, q := range queries {
				clear(q.least)
			}
		case errors.Is(err, window.ErrDisorder) && !disordered:
			disordered = true
		case p.live || len(p.queries) == 1:
			return err
		case errors.Is(err, errCrowded):
			queries = queries[:1]
		default:
			queries = queries[:(len(queries)+1)/2]
		}
		r.progress.rowsIn.Add(-p.job.rowsIn)
		if r.progress.rejected.Add(-p.spilt); p.spilt > 0 {
			r.config.Notice("the query starts again; disregard the rows set aside so far, which will be reported and counted anew")
		}
		if err := r.deliver(); err != nil || queries[0] != r.waiting[0] {
			return err
		}
	}
}

// start plans the queries and makes their operators.
func (p *pass) start() (err error) {
	p.job = p.newJob(p.ctx, p.reject)
	p.job.pastReturn, p.job.flush = p.pastReturn, p.flush
	var roots []*plan.Node
	var sinks []op.Operator
	for i, q := range p.queries {
		q.settings.Watched = p.config.Watched && q.sink == nil && !q.hidden && !slices.ContainsFunc(p.queries[:i], func(q *query) bool { return q.sink == nil })
		if q.planned, err = q.plan(); err != nil {
			return err
		}
		if q.planned.Global != nil {
			p.job.global = q
		}
		if err := p.checkPipes(q); err != nil {
			return err
		}
		p.guessed = p.guessed || len(q.planned.FileClocks()) > 0 || slices.ContainsFunc(q.scans, p.catalog.guessed)
		q.job, q.hold = p.job, &hold{session: p.Session, out: p.out, result: q.result(), notices: q.planned.Notices, discard: q.measured}
		if q.sink != nil {
			q.hold.out = q.sink
		}
		q.hold.review = func() error { return p.review(q) }
		if roots, sinks = append(roots, q.planned.Root), append(sinks, q.hold); q.measured {
			p.job.meters = map[*plan.Step]*meter{}
		}
		if q.hidden {
			p.job.env.Memory.Open("Store the rows", "use a stream or a view, which store none", q.hold.size)
		} else if i > 0 {
			p.job.env.Memory.Open("Hold the result", "make it smaller, or put its query first in the script", q.hold.size)
		}
		if p.live && !q.measured && (i > 0 || q.hidden) {
			q.hold.notify()
		}
	}
	if stored := p.catalog.storedBytes(); stored > 0 && p.config.Host == nil { // a host counts its own
		p.job.env.Memory.Open("Stored rows", "drop a table, or make it a stream", func() int { return stored })
	}
	if err := p.job.build(roots, sinks); err != nil {
		return err
	}
	queries := make([]*governed, len(p.queries))
	for i, q := range p.queries {
		queries[i] = &governed{name: sql.Format(q.syntax), overload: q.overload}
	}
	p.job.govern(queries)
	return nil
}

func (p *pass) checkPipes(q *query) error {
	for _, s := range q.scans {
		if o := p.catalog.opening(s.Source); o != nil && o.spent {
			return fmt.Errorf("%s can be read only once, and an earlier statement has read it; "+
				"put the queries on it next to each other, or keep its rows with CREATE TABLE name FROM stdin", s.Name)
		}
	}
	return nil
}

func (p *pass) attempt(disordered bool) error {
	if p.live {
		if err := p.confirmTypes(); err != nil {
			return err
		}
	}
	for _, q := range p.queries {
		if disordered || p.live {
			if err := p.confirmOrder(q); err != nil {
				return err
			}
		}
	}
	if err := cmp.Or(p.job.run(), p.flush()); err != nil {
		return err
	}
	p.past = true
	p.releaseRejects()
	return nil
}

func (p *pass) pastReturn() error {
	p.past = true
	p.releaseRejects()
	for _, f := range p.job.feeds() {
		if o := p.catalog.opening(f.source); o != nil && isPipe(o) {
			o.spent = true
		}
	}
	if p.live || len(p.queries) == 1 {
		return p.releaseFirst()
	}
	return nil
}

// due returns the queries whose turn it is: the first that waits and, in a live pass, the
// sinks and the first query that is not one.
func (p *pass) due() (queries []*query) {
	shown := false
	for i, q := range p.waiting {
		if q.job == p.job && !q.hidden && (i == 0 || p.live && (q.sink != nil || !shown)) {
			queries = append(queries, q)
		}
		shown = shown || q.sink == nil
	}
	return queries
}

// releaseFirst lets the results whose turn it is through.
func (p *pass) releaseFirst() error {
	for _, q := range p.due() {
		p.releaseRejects()
		if err := q.hold.release(); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) flush() (err error) {
	for _, q := range p.due() {
		err = cmp.Or(err, q.hold.flush())
	}
	return err
}

// review decides what becomes of a result that has grown while held, or has ended.
func (p *pass) review(q *query) error {
	h, first := q.hold, p.waiting[0] == q
	switch size := h.size() + p.rejectBytes; {
	case h.ended:
		return p.ended(q)
	case q.hidden || p.live:
		return nil
	case !first:
		h.abandoned = size > shareBytes || p.job.env.Memory.Pressed()
		return nil
	case size == 0 || size < holdBytes && (p.guessed || len(p.queries) > 1):
		return nil
	case len(p.queries) > 1 && !p.past:
		return errCrowded
	}
	if err := p.confirmTypes(); err != nil {
		return err
	}
	if err := p.confirmOrder(q); err != nil {
		return err
	}
	return p.releaseFirst()
}

func (p *pass) ended(q *query) error {
	if !q.hold.released.Load() { // a LIMIT may have been met before the input's end
		if err := p.confirmOrder(q); err != nil {
			q.hold.ended = false
			return err
		}
	}
	if p.waiting[0] != q {
		return nil
	}
	p.releaseRejects()
	if err := p.deliver(); err != nil || !p.live {
		return err
	}
	return p.releaseFirst()
}

func (p *pass) reject(r connect.Reject) {
	p.rejects, p.rejectBytes = append(p.rejects, r.Clone()), p.rejectBytes+len(r.Record)+256
	if p.past || !p.guessed || p.queries[0].hold.released.Load() {
		p.releaseRejects()
	} else if p.rejectBytes > holdBytes {
		p.spilt += int64(len(p.rejects))
		p.releaseRejects()
	}
}

func (p *pass) releaseRejects() {
	for _, r := range p.rejects {
		p.progress.rejected.Add(1)
		p.config.Reject(r)
	}
	p.rejects, p.rejectBytes = p.rejects[:0], 0
}
