package db

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/store"
)

// Sites is the other sites, as a database that is one of them needs them. A global view
// belongs to all the sites: each has a copy, which has no flow and is given its refreshes.
type Sites interface {
	engine.Exchange
	// Declare makes a global view at every site, in place of any of its name, and Withdraw drops one.
	Declare(ctx context.Context, name, definition string, query *engine.Global, replace bool) error
	Withdraw(ctx context.Context, name string) error
	// Admit reports why a stream cannot be shared as it is outlined.
	Admit(context.Context, engine.Outline) error
	// Changed is called after the objects have.
	Changed(context.Context)
	Sites() []SiteStatus
	Refreshes() []RefreshStatus
}

// Join makes the database one of some sites. It is called before any session is made.
func (d *DB) Join(sites Sites) { d.sites = sites }

// Shared returns the outlines of the objects that other sites may read.
func (d *DB) Shared() (all []engine.Outline) {
	for _, o := range d.all() {
		if plan.IsShared(o.create) {
			all = append(all, engine.OutlineOf(&plan.Object{Create: o.create, Source: o.rows(), Cube: o.storedCube()}))
		}
	}
	return all
}

// Extent returns that of a shared cube at this site.
func (d *DB) Extent(name string) (*plan.Extent, error) {
	o := find(d.all(), name)
	if o == nil || o.create.Kind != sql.CubeObject || !plan.IsShared(o.create) {
		return nil, fmt.Errorf("it shares no cube %s", name)
	}
	frames, err := o.freshCube(d.ctx).Frames()
	if err != nil {
		return nil, err
	}
	return new(plan.ExtentOf(frames)), nil
}

// Declare implements engine.Host.
func (h host) Declare(ctx context.Context, d *engine.Declaration) error {
	old := find(h.all(), d.Name.Name)
	if old != nil && d.OrReplace && old.create.Kind == d.Kind && (old.Global != "") != (d.Global != nil) {
		return sql.Errorf(d.Name, "a global view and a local one cannot replace each other").Hintf("drop %s first", sql.QuoteName(old.name()))
	}
	switch {
	case h.sites == nil:
		return h.declare(ctx, d)
	case d.Global != nil:
		if err := d.Check(h.Objects(ctx)); err != nil {
			return err
		}
		return h.sites.Declare(ctx, d.Name.Name, sql.Format(d.Create), d.Global, d.OrReplace)
	case plan.IsShared(d.Create) && d.Fields != nil && (old == nil || d.OrReplace):
		if err := h.sites.Admit(ctx, d.Outline()); err != nil {
			return err
		}
	}
	defer h.sites.Changed(ctx)
	return h.declare(ctx, d)
}

// Drop implements engine.Host.
func (h host) Drop(ctx context.Context, name string, check engine.Check) error {
	if h.sites == nil {
		return h.drop(name, check)
	}
	if o := find(h.all(), name); o != nil && o.Global != "" {
		if err := check(h.Objects(ctx)); err != nil {
			return err
		}
		return h.sites.Withdraw(ctx, name)
	}
	defer h.sites.Changed(ctx)
	return h.drop(name, check)
}

// GlobalViews returns the id of each global view that the database has a copy of.
func (d *DB) GlobalViews() (ids []string) {
	for _, o := range d.all() {
		if o.Global != "" {
			ids = append(ids, o.Global)
		}
	}
	return ids
}

func (d *DB) globalView(id string) *view {
	if at := slices.IndexFunc(d.all(), func(o *object) bool { return o.Global == id }); at >= 0 {
		return d.all()[at].body.(*view)
	}
	return nil
}

func anyway([]*plan.Object) error { return nil }

// AddGlobal makes the copy of a global view, in place of any other global view of its name.
func (d *DB) AddGlobal(id, text string, query *engine.Global) error {
	planned, result, err := query.Plan(d.sites.Site())
	if err != nil {
		return err
	}
	def := definition{ID: d.lastID.Add(1), SQL: text, Settings: query.Settings, Fields: result.Fields, Mode: plan.Snapshots, Revision: result.Revision,
		Born: d.clock.now(), Global: id, Reads: planned.Stream()}
	named, err := d.parseObject(def)
	if err != nil {
		return err
	}
	a := &amendment{DB: d, saved: map[int64]saved{}}
	defer func() {
		for _, done := range a.done {
			done()
		}
	}()
	return host{DB: d}.amend(a, anyway, func() error {
		def.Log = def.ID
		if old := find(a.objects, named.name()); old != nil && old.Global == "" {
			return fmt.Errorf("the global view %s cannot be read here, since this site has a %s of that name", named.name(), old.create.Kind)
		} else if old != nil && a.succeed(old.body.(*view), &def) != nil {
			a.dropSinks(old.body.(*view))
		} else if def.Replaced != nil {
			def.Replaced.Position = math.MaxInt64 // its position is at the hub, where it says nothing of the rows
		}
		o, err := a.make(def, named.create)
		if err == nil {
			a.put(o)
		}
		return err
	})
}

// dropSinks removes the sinks of a view that another site has dropped or changed.
func (a *amendment) dropSinks(v *view) {
	for _, s := range v.sinks() {
		a.Log.Warn("a sink is dropped with the global view that it read", "sink", s.name(), "view", v.name())
		a.remove(find(a.objects, s.name()))
	}
}

func (a *amendment) remove(o *object) {
	a.objects, a.removed = slices.DeleteFunc(a.objects, func(other *object) bool { return other == o }), append(a.removed, o)
}

// RemoveGlobal drops the copy of a global view, if there is one.
func (d *DB) RemoveGlobal(id string) error {
	a := &amendment{DB: d}
	return host{DB: d}.amend(a, anyway, func() error {
		if v := d.globalView(id); v != nil {
			a.dropSinks(v)
			a.remove(v.object)
		}
		return nil
	})
}

// GlobalRefresh is one result of a global view.
type GlobalRefresh struct {
	Number        int64 // rises from one to the next
	End, Revision int64
	Rows          []*batch.Batch
	Err           error // in place of rows
}

// Publish gives a refresh to the copy of a global view, unless that has had it. After a crash
// the copy is as it was at its checkpoint, and takes the later ones again.
func (d *DB) Publish(id string, r GlobalRefresh) (err error) {
	d.declaring.Lock()
	defer d.declaring.Unlock()
	v := d.globalView(id)
	if v == nil || r.Number <= v.reached.Position || d.ctx.Err() != nil {
		return nil
	}
	v.out.begin(false)
	if r.Err == nil {
		lane := v.out.Lane()
		for _, b := range r.Rows {
			err = cmp.Or(err, send(lane, b))
		}
		err = cmp.Or(err, v.out.End(op.Step{Refresh: true, Clock: r.End}))
	}
	if err = cmp.Or(err, v.publish(r.Number)); err != nil {
		return err
	}
	v.mu.Lock()
	if r.End >= v.reached.Clock {
		if v.failure = nil; r.Err != nil {
			v.failure = fmt.Errorf("the latest refresh of %s failed: %w", v.name(), r.Err)
		}
	}
	v.state.Store(v.held.Load())
	v.mu.Unlock()
	if v.owesSinks() {
		return v.saveGlobal()
	}
	return nil
}

// saveGlobal takes a checkpoint of a global view if it has changed. The caller holds declaring.
func (v *view) saveGlobal() error {
	before, now := v.saved(), saved{Output: v.log.Last()}
	if now.Position = max(before.Position, v.needs.Load()); now.Position == before.Position && now.Output == before.Output {
		return nil
	}
	return v.db.snapshot(before.Snapshot, v.section(), v.Persist, func(m *manifest, s store.Snapshot) {
		now.Snapshot = s
		m.save(v.ID, now)
	})
}

// neededGlobally returns the position after which the rows of an input are in no block of some global view yet.
func (d *DB) neededGlobally(in *input) int64 {
	position := int64(math.MaxInt64)
	for _, v := range bodies[*view](d.all()) {
		if v.Global != "" && strings.EqualFold(v.Reads, in.name()) && (plan.IsShared(in.create) || d.feedsShared(in)) {
			position = min(position, cmp.Or(v.saved().Position, in.retainedAt(v.Born)))
		}
	}
	return position
}

// Durable returns the position of the last record of a stream that has been acknowledged, or 0.
func (d *DB) Durable(name string) int64 {
	if s := d.streamNamed(name); s != nil {
		return s.durable.Load()
	}
	return 0
}

func (d *DB) streamNamed(name string) (s *stream) {
	if o := find(d.all(), name); o != nil {
		s, _ = o.body.(*stream)
	}
	return s
}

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
		if gone := slices.IndexFunc(r.inputs, func(in *input) bool { return !slices.Contains(d.all(), in.object) }); gone >= 0 {
			return fmt.Errorf("%s has been dropped or replaced", r.inputs[gone].name())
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

// SetAside keeps in riffle_rejects the rows that a global query could not use.
func (d *DB) SetAside(name string, rejects []connect.Reject) error {
	err := d.setAside(name, rejects)
	if s := d.streamNamed(name); s != nil && err == nil {
		s.rejected.Add(int64(len(rejects)))
	}
	return err
}
