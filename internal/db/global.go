package db

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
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

// feedsShared reports whether a shared cube is made of an input.
func (d *DB) feedsShared(in *input) bool {
	return slices.ContainsFunc(d.all(), func(o *object) bool {
		_, v := o.cube()
		return v != nil && plan.IsShared(o.create) && slices.Contains(v.inputs, in)
	})
}
