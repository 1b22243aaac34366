package plan

import (
	"errors"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/sql"
)

// Extent is the times that a cube has, at one site or at all.
type Extent struct {
	First, Newest, Clock int64  // as in cube.Tally
	Zone                 string // of its calendar
}

// ExtentOf returns the extent of some frames.
func ExtentOf(f *cube.Frames) Extent {
	return Extent{f.First, f.Newest, f.Clock, f.Tilt.Grain().Zone.String()}
}

// globalCube binds GLOBAL name for a cube. Frames only grow coarser as the clock goes on, so
// every site rounds the period as the one with the latest clock does, and all cover the same time.
func (b *binder) globalCube(t *sql.Table, g *Global, name string) (*relation, error) {
	if b.cubes.selecting == nil || !b.aggregatesRows(b.cubes.selecting) {
		return nil, g.shipsRows().Hintf("group the cube by some of its dimensions, and repeat its aggregates")
	}
	if b.Sites.Endless || b.Standing {
		return b.followGlobalCube(t, g, name)
	}
	o, err := *g.Shared, checkPeriod(t.Window)
	if err == nil {
		g.Extent, err = b.Sites.Extent(o.Name.Name)
	}
	if err != nil {
		return nil, err
	}
	o.Cube = &StoredCube{Inputs: o.Cube.Inputs, Frames: func() (*cube.Frames, error) { return b.agreedFrames(g) }}
	outer := b.domain
	b.domain, b.objects = g.domain, append(b.objects, g.Shared)
	r, err := b.readCube(t, &o, name)
	if b.domain = outer; err != nil {
		return nil, err
	}
	r.node.Walk(func(n *Node) {
		if scan, ok := n.Op.(*Scan); ok {
			g.scan, scan.Live = scan, true // so that it is not taken for a table
		}
	})
	b.addSite(r, name)
	return r, nil
}

// agreedFrames returns the frames of a shared cube as all sites are to cut them. Only a site's own part has any rows.
func (b *binder) agreedFrames(g *Global) (_ *cube.Frames, err error) {
	settings, e := Settings{Env: b.Env}, g.Extent
	if settings.Env.Zone, err = time.LoadLocation(e.Zone); err != nil {
		return nil, err
	}
	tilt, _, err := CubeShape(g.Shared, settings)
	if err != nil {
		return nil, err
	}
	agreed := &cube.Frames{Tally: cube.Tally{First: e.First, Newest: e.Newest, Clock: e.Clock}, Tilt: tilt, Cuts: tilt.At(e.Clock)}
	if !b.Sites.Local || g.Shared.Cube.Frames == nil {
		return agreed, nil
	}
	own, err := g.Shared.Cube.Frames()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(own.List, func(f cube.Frame) bool {
		_, to := agreed.Cuts.Frame(f.From)
		return to < f.To
	}) {
		return nil, errors.New("the cube's frames have aged since the sites agreed on them; run the query again")
	}
	agreed.List = own.List
	return agreed, nil
}
