package site

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
)

// coordinate runs every global view, for as long as the site holds the lease.
func (s *Site) coordinate(ctx context.Context, term uint64) {
	s.Log.Info("this site is the coordinator", "term", term)
	var running group
	defer running.wait()
	if len(s.Replicas) > 0 {
		running.Go(func() {
			for alive := true; alive; alive = sleep(ctx, silence, nil) {
				s.hub.Load().standAside(ctx, s.Name)
			}
		})
	}
	started := map[*view]bool{}
	for alive := true; alive; alive = sleep(ctx, lookEvery, s.adopted) {
		maps.DeleteFunc(started, func(v *view, _ bool) bool { return v.ctx.Err() != nil })
		for _, v := range s.allViews() {
			if !started[v] {
				started[v] = running.Go(func() { v.coordinate(ctx, term) })
			}
		}
	}
}

// coordinate makes the view's refreshes. After any failure it starts again from what the hub has.
func (v *view) coordinate(ctx context.Context, term uint64) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(v.ctx, cancel)()
	for alive := true; alive; alive = sleep(ctx, silence/8, nil) {
		err := v.catchUp(ctx)
		if err == nil {
			err = v.resume(term).run(ctx)
		}
		if errors.Is(err, errDeposed) {
			return
		}
		if ctx.Err() == nil {
			v.site.Log.Warn("a refresh of a global view has failed", "view", v.Name, "error", err)
		}
	}
}

var errDeposed = errors.New("a later coordinator has written a result")

// A scribe runs a view's query at the coordinator, and writes each result to the hub. A write
// names the message that it is to follow, so it fails if any other coordinator has written
// since this one read the book. One that then finds a later term in the book gives up.
type scribe struct {
	*view
	engine.Exchange // the site, but for Gather
	term            uint64
	known           *book
	after           uint64
	rows            batch.Encoder
	purged          time.Time
	marks           []mark
}

func (v *view) resume(term uint64) *scribe {
	v.reading.Lock()
	defer v.reading.Unlock()
	known := *v.book
	known.records = maps.Clone(known.records)
	return &scribe{view: v, Exchange: v.site, term: term, known: &known, after: v.read}
}

func (s *scribe) run(ctx context.Context) error {
	if s.known.term > s.term {
		return errDeposed
	}
	config := engine.Config{Threads: s.site.Threads, Memory: s.site.Memory, Exchange: s}
	return s.Query.Run(ctx, config, func(engine.Result) (engine.Sink, error) { return s, nil })
}

func (s *scribe) End(op.Step) error { return nil }

func (s *scribe) Flush() error { return nil }

func (s *scribe) Lane() op.Lane {
	return op.Serial(func(b *batch.Batch) error {
		if encodeResult(&s.rows, b); len(s.rows.Buf) > largestResult {
			return errors.New("the result is over " + op.Size(largestResult) + ", and every site would get a copy; narrow it with HAVING or LIMIT")
		}
		return nil
	})
}

const largestResult = 256 << 20

func (s *scribe) Gather(ctx context.Context, query *engine.Global, planned *plan.Global, each func(engine.Refresh) error) error {
	keep := func(r *record) error { return s.write(ctx, r) }
	c := &conductor{cut: newCut(planned), site: s.site, id: s.ID, define: s.Query, view: true, book: s.known, show: each, keep: keep}
	return c.run(ctx)
}

func (s *scribe) write(ctx context.Context, r *record) (err error) {
	if r.Term, r.Coordinator = s.term, s.site.Name; r.Error != "" {
		s.rows.Buf = nil
	}
	parcel := s.hub.pack(r, s.rows.Buf)
	s.rows.Buf = nil
	for _, piece := range pieces(parcel, s.hub.conn.MaxPayload(), 0) {
		if s.after, err = s.hub.write(ctx, resultSubject+s.ID, s.after, piece); err != nil {
			return err
		}
		r.first = cmp.Or(r.first, s.after)
	}
	if s.hub.tell(s.site.Name, s.ID, s.after); time.Since(s.purged) > keepResults/60 {
		s.purge(ctx)
	}
	return nil
}

// keepResults is how long the hub keeps a result that is final or has been revised, for the sites that are away.
const keepResults = time.Hour

// purge deletes the old results that the book no longer has.
func (s *scribe) purge(ctx context.Context) {
	s.purged = time.Now()
	if s.marks = append(s.marks, mark{s.after, s.purged}); s.purged.Sub(s.marks[0].at) < keepResults {
		return
	}
	before := s.marks[0].message
	s.marks = s.marks[1:]
	for _, r := range s.known.records {
		before = min(before, r.first)
	}
	_ = s.hub.results.Purge(ctx, jetstream.WithPurgeSubject(resultSubject+s.ID), jetstream.WithPurgeSequence(before)) // the next one covers these too
}

// A mark says when a message was written.
type mark struct {
	message uint64
	at      time.Time
}
