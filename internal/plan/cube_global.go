package plan

import (
	"cmp"
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/sql"
)

// globalCube binds GLOBAL name as this site's cells of a cube.
//
// A query that ends cuts time at every site as the cube with the latest clock does,
// whose frames are unions of all the others'. One that does not end follows the cubes.
func (b *binder) globalCube(g *Global, t *sql.Table) (r *relation, err error) {
	o, name := g.Shared, cmp.Or(t.Alias.Name, t.Name.Name)
	if err := checkPeriod(t.Window); err != nil {
		return nil, err
	}
	outer, ctes := b.domain, b.ctes
	b.domain, b.ctes, b.objects = g.domain, nil, append(b.objects, o)
	defer func() { b.domain, b.ctes = outer, ctes }()
	switch g.Endless = g.Endless || b.Sites.Tally == nil; {
	case !g.Endless:
		r, err = b.readEverywhere(g, t, name)
	case !o.Cube.Growing:
		err = sql.Errorf(t, "%s was made of a file, so there is nothing to follow", o.Name.Name).Hintf("run this as a plain SELECT")
	case t.Window != nil && t.Window.Every == nil && t.Window.Kind != sql.Fixed:
		err = sql.Errorf(t.Window, "a global window needs an EVERY, which says how often the sites are asked")
	default:
		r, err = b.followCube(t, o, name)
	}
	if err != nil {
		return nil, err
	}
	if err := b.closeDomain(g.domain, AtEnd, false, false); err != nil {
		return nil, err
	}
	rows := r.node
	if len(r.windows) > 0 {
		g.window, g.Shape, rows = r.windows[0].Window, r.windows[0].Shape, rows.In[0].In[0] // below the Window and its Stamp
	}
	if g.scan, g.Lateness, b.global = scanBelow(rows), r.lateness, g; g.Endless {
		g.scan.Live, g.scan.Endless = true, true
	}
	b.addSite(r, name)
	g.addMissing(r, name)
	return r, nil
}

func (b *binder) readEverywhere(g *Global, t *sql.Table, name string) (*relation, error) {
	o := g.Shared
	tally, err := b.Sites.Tally(o.Name.Name)
	if err != nil {
		return nil, err
	}
	agreed := &cube.Frames{Tally: tally, Tilt: o.Cube.Tilt, Cuts: o.Cube.Tilt.At(tally.Clock)}
	if g.Tally = &tally; b.Sites.Local {
		own, err := o.Cube.Frames()
		if err != nil {
			return nil, err
		}
		agreed.List = own.List
	}
	return b.readFrames(t, o, name, agreed)
}

// Stream returns the name of the stream whose rows each site reads.
func (g *Global) Stream() string { return g.scan.Name }

// errAged is the error of a site whose frames no longer fit the periods that the sites agreed on.
func errAged(name string) error {
	return fmt.Errorf("the frames of %s were merged while the sites agreed on a period; run the query again", name)
}

// Shape describes all that must be the same at every site for the cells of a cube to be merged.
func (c *StoredCube) Shape(o *Object, settings Settings) string {
	b := &binder{Settings: settings, memory: &memory{}}
	use, err := b.reboundCube(o)
	if err != nil {
		return err.Error()
	}
	shape := fmt.Sprintf("%s, by %s", c.Tilt, batch.RowOf(use.layout().Dimensions...))
	for _, m := range use.measures {
		shape += fmt.Sprintf(", %s of %v", m.Text, m.Args)
	}
	return shape
}
