package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// Upstream is the source that a stream is declared FROM.
type Upstream struct {
	connect.Source
	Rate float64 // the rows a second at which to replay it, or 0
}

// OpenUpstream opens the source that a stream is declared FROM, with the options that
// it has pinned before, if it is a connect.Lasting one.
func (s *Session) OpenUpstream(c *sql.Create, pinned connect.Options) (*Upstream, error) {
	s.catalog.pinned = pinned
	defer func() { s.catalog.pinned = nil }()
	q := s.newQuery(sql.SelectFrom(c.Name), []*plan.Object{{Create: c}})
	if err := q.check(); err != nil {
		return nil, err
	}
	source := q.scans[0].Source
	s.catalog.sources = slices.DeleteFunc(s.catalog.sources, func(o *opened) bool { return o.Source == source })
	if q.scans[0].Rate > 0 {
		s.widenFully(source)
	}
	return &Upstream{source, q.scans[0].Rate}, nil
}

// widenFully reads all of a file that is to be replayed, since its columns cannot widen once that has begun.
func (s *Session) widenFully(source connect.Source) {
	for !source.Info().Live {
		if err := s.drain(cmp.Or(s.catalog.ctx, context.Background()), &Upstream{Source: source}, func(connect.Reject) {}, op.Discard{}); !source.Widen(err) {
			return // any error will be met again
		}
	}
}

// drain sends every column of a source to an operator, until the source ends.
func (s *Session) drain(ctx context.Context, from *Upstream, reject func(connect.Reject), to op.Operator) (err error) {
	defer Rescue(&err)
	info := from.Info()
	j, scan := s.newJob(ctx, reject), &plan.Scan{Source: from.Source, Rate: from.Rate, Live: info.Endless || from.Rate > 0, Whole: true}
	for i := range info.Fields {
		scan.Fields = append(scan.Fields, i)
	}
	j.phase(&plan.Step{}).feed(scan).attach(scan, to, nil)
	if err := j.run(); err != nil {
		return err
	}
	if s.interrupted.Err() != nil {
		return ErrInterrupted
	}
	return ctx.Err()
}

// declareSourced declares to the host a stream that has a source. One that ends is read
// now, and again if its columns turn out to be wider than they seemed.
func (r *script) declareSourced(d *Declaration) error {
	from, err := r.OpenUpstream(d.Create, nil)
	if err != nil {
		return err
	}
	if info := from.Info(); info.Endless || from.Rate > 0 {
		d.Fields, d.Upstream = info.Fields, from
		return r.config.Host.Declare(r.ctx, d)
	}
	for {
		var rejects []connect.Reject
		d.Fields, d.Fill = from.Info().Fields, func(to op.Operator) error {
			return r.drain(r.ctx, from, func(x connect.Reject) { rejects = append(rejects, x) }, to)
		}
		if err := r.config.Host.Declare(r.ctx, d); err == nil {
			for _, x := range rejects {
				r.progress.rejected.Add(1)
				r.config.Reject(x)
			}
			return nil
		} else if !from.Widen(err) {
			return err
		}
	}
}
