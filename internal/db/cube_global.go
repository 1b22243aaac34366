package db

import (
	"context"
	"slices"

	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/plan"
)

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

// feedsShared reports whether a shared cube is made of an input.
func (d *DB) feedsShared(in *input) bool {
	return slices.ContainsFunc(d.all(), func(o *object) bool {
		_, v := o.cube()
		return v != nil && plan.IsShared(o.create) && slices.Contains(v.inputs, in)
	})
}
