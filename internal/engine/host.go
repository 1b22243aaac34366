package engine

import (
	"context"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// Host keeps objects for many sessions and beyond their end, and keeps the
// materialized views among them running. A session with no Host keeps its own.
// What a method has done is durable when it returns nil, and undone otherwise.
type Host interface {
	// Objects returns the objects of this moment, system tables included. Each that
	// has rows has a Source which gives those of this moment, and ends. The context ends
	// any wait for a cube's latest rows.
	Objects(context.Context) []*plan.Object
	// Declare adds an object, in place of any of its name.
	Declare(context.Context, *Declaration) error
	// Drop removes an object, unless check objects.
	Drop(ctx context.Context, name string, check Check) error
	// Append adds to a stream all the rows that fill sends, or none.
	Append(ctx context.Context, stream *plan.Object, fill Fill) error
	// Edit applies the change that edit returns. No other comes between.
	Edit(ctx context.Context, table *plan.Object, edit func(*Table) (Change, error)) error
	// Subscribe sends out the result of a materialized view, as it is and then as it changes.
	Subscribe(ctx context.Context, view *plan.Object, out Output) error
	// Watch is Subscribe for a query of the session's own, from the rows retained.
	Watch(ctx context.Context, query Standing, out Output) error
}

// Check reports what forbids a change to some objects. A Host calls it while no
// other session can change them.
type Check func(objects []*plan.Object) error

// Fill sends rows to an operator.
type Fill func(op.Operator) error

// Declaration is an object that is ready to be added.
type Declaration struct {
	*sql.Create
	Check    Check
	Users    []string          // set by Check: the objects that read the one that is replaced
	Settings map[string]string // those of the session that are not the defaults
	// Fields are the columns of a stream or a table. A table starts with Rows. A stream
	// is read from Feed if that is set, and otherwise starts with what Fill sends, if that is.
	Fields []batch.Field
	Rows   []*batch.Batch
	Feed   *Feed
	Fill   Fill
	// Inputs are those of a cube. It has Frames already if it is made of rows that end.
	Inputs []plan.CubeInput
	Frames *cube.Frames
	// Global is set for a materialized view that reads GLOBAL.
	Global *Global
}

// Feed is the source behind a stream.
type Feed struct {
	connect.Source
	Rate float64 // the rows a second at which to replay it, or 0
}

// OpenFeed opens the source that a stream is declared FROM.
func (s *Session) OpenFeed(c *sql.Create) (*Feed, error) {
	q := s.newQuery(sql.SelectFrom(c.Name), []*plan.Object{{Create: c}})
	if err := q.check(); err != nil {
		return nil, err
	}
	source := q.scans[0].Source
	s.catalog.sources = slices.DeleteFunc(s.catalog.sources, func(o *opened) bool { return o.Source == source })
	if q.scans[0].Rate > 0 {
		s.widenFully(source)
	}
	return &Feed{source, q.scans[0].Rate}, nil
}

// Drain sends every column of a source to an operator, until the source ends.
func (s *Session) Drain(ctx context.Context, from *Feed, reject func(connect.Reject), to op.Operator) (err error) {
	defer rescue(&err)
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

// declareFed declares to the host a stream that has a source. One that ends is read
// now, and again if its columns turn out to be wider than they seemed.
func (r *script) declareFed(d *Declaration) error {
	from, err := r.OpenFeed(d.Create)
	if err != nil {
		return err
	}
	if info := from.Info(); info.Endless || from.Rate > 0 {
		d.Fields, d.Feed = info.Fields, from
		return r.config.Host.Declare(r.ctx, d)
	}
	for {
		var rejects []connect.Reject
		d.Fields, d.Fill = from.Info().Fields, func(to op.Operator) error {
			return r.Drain(r.ctx, from, func(x connect.Reject) { rejects = append(rejects, x) }, to)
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

// changedSettings returns the settings that are not the defaults, as Set takes them.
func (s *Session) changedSettings() map[string]string {
	changed, usual := map[string]string{}, defaultSettings().list()
	for i, row := range s.settings.list() {
		if row[1] != usual[i][1] {
			changed[row[0].(string)] = row[1].(string)
		}
	}
	return changed
}

// follow gives a result that goes on until the session is interrupted.
func (r *script) follow(run func(context.Context, Output) error) error {
	if err := r.finish(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	defer context.AfterFunc(r.interrupted, cancel)()
	err := run(ctx, func(result Result) (Sink, error) {
		sink, err := r.out(result)
		return counting{sink, &r.progress}, err
	})
	if r.ctx.Err() == nil && r.interrupted.Err() != nil {
		return ErrInterrupted
	}
	return err
}

func (r *script) watch(q *sql.Query) error {
	if r.readsGlobal(q) {
		return r.followGlobal(q)
	}
	if err := r.checkStanding(q, r.catalog.objects); err != nil {
		return err
	}
	return r.follow(func(ctx context.Context, out Output) error {
		return r.config.Host.Watch(ctx, Standing{Query: q, Settings: r.changedSettings()}, out)
	})
}

// counting counts the rows of a result.
type counting struct {
	Sink
	progress *progress
}

func (c counting) Lane() op.Lane { return &countingLane{Lane: c.Sink.Lane(), progress: c.progress} }

type countingLane struct {
	op.Lane
	progress *progress
	rows     int
}

func (l *countingLane) Prepare(b *batch.Batch) error {
	l.rows = b.Len
	return l.Lane.Prepare(b)
}

func (l *countingLane) Commit() error {
	l.progress.rowsOut.Add(int64(l.rows))
	return l.Lane.Commit()
}

// follows reports whether a query goes on with the rows that a host is yet to get.
func (r *script) follows(q *sql.Query) bool { return q.Emit != "" && r.hosted(q) }

// hosted reports whether a query reads rows that a host keeps.
func (r *script) hosted(syntax *sql.Query) bool {
	q := r.newQuery(syntax, r.catalog.objects)
	return r.config.Host != nil && q.check() == nil &&
		slices.ContainsFunc(q.planned.Objects, func(o *plan.Object) bool { return o.Source != nil || o.Cube != nil && o.Cube.Growing })
}
