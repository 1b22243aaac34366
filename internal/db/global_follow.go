package db

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/store"
)

// Follower takes the rows of a site's part of a global query.
type Follower interface {
	op.Operator
	// Reached says that it has had the rows up to a position of the log, and whether more are
	// waiting. It returns the position up to which it has stored them.
	Reached(position int64, caughtUp bool) (stored int64, err error)
}

// Follow runs this site's part of a global query on the rows after a position or, if that is 0,
// on those retained. It goes on with new rows if the query is endless.
func (d *DB) Follow(ctx context.Context, id string, query *engine.Global, position int64, to Follower) error {
	if query.Extent != nil {
		if err := query.ReadCube(ctx, d.flowConfig(d.Memory), d.sites.Site(), host{DB: d}.Objects(ctx), to); err != nil {
			return err
		}
		_, err := to.Reached(0, true)
		return err
	}
	objects, now := d.all(), d.clock.settled(inputsAmong(d.all()))
	standing, own, err := query.Local(d.sites.Site(), standingObjects(d.ctx, objects, now))
	if err != nil {
		return err
	}
	pinned, err := pinCube(ctx, own, objects, position)
	if err != nil {
		return err
	}
	standing.Out = func(engine.Result) op.Operator { return to }
	f, err := engine.NewFlow(ctx, d.flowConfig(d.Memory), own, []engine.Standing{standing})
	if err != nil {
		return err
	}
	r, v := d.newReader(f, inputsOf(f, objects), now, 0), d.globalView(id)
	defer r.close()
	stream := r.cursors[0]
	if born := now; position == 0 {
		if v != nil {
			born = v.Born
		}
		position = max(stream.retainedAt(born), stream.log.Trimmed(), pinned)
	}
	_ = stream.records.Close() // it has not been read
	stream.records, r.position = stream.log.Read(position), position
	reached := func(caughtUp bool) error {
		stored, err := to.Reached(r.position, caughtUp)
		if v != nil && err == nil {
			v.needs.Store(stored)
			if caughtUp {
				v.oldest.Store(0)
			}
		}
		return err
	}
	take := func(s step) error {
		if v != nil {
			v.oldest.Store(r.oldest(s))
		}
		if err := r.take(s); err != nil || s.upTo == 0 {
			return err
		}
		return reached(false)
	}
	err = r.take(step{})
	for timer := time.NewTimer(tickEvery); err == nil; err = r.rest(ctx, timer) {
		if err := r.checkInputs(); err != nil {
			return err
		}
		if err = r.round(take); err == nil && !query.Endless {
			err = r.End(stream.name(), now)
		}
		if err == nil {
			err = reached(true)
		}
		if err != nil || !query.Endless {
			break
		}
	}
	if errors.Is(err, store.ErrTrimmed) {
		return fmt.Errorf("it was stopped for longer than the rows of %s are retained (%w)", stream.name(), err)
	}
	return err
}

// pinCube fixes the frames of the cube among the objects of a site's part of a global query, if
// there is one. A part that goes on from a position has had them already. It returns the
// position that they reach, or 0.
func pinCube(ctx context.Context, planned []*plan.Object, objects []*object, position int64) (int64, error) {
	at := slices.IndexFunc(planned, func(o *plan.Object) bool { return o.Cube != nil && plan.IsShared(o.Create) })
	if at < 0 {
		return 0, nil
	}
	stored := find(objects, planned[at].Name.Name).freshCube(ctx)
	frames := cube.Empty(stored.Tilt)
	if position == 0 {
		var err error
		if frames, err = stored.Frames(); err != nil {
			return 0, err
		}
	}
	planned[at].Cube.Frames = func() (*cube.Frames, error) { return frames, nil }
	return frames.Arrival, nil
}
