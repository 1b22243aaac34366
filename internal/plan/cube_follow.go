package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/window"
)

// CubeIntake passes on the rows that a cube can take: those with a time. In a query
// that follows a cube it first gives the cube's cells, and leaves out the rows that
// those stand for.
type CubeIntake struct {
	Cube string
	Time Col
	// Record, unless nil, shows a row that has to be set aside. Without it, such a row is an error.
	Record Col
	Zone   *time.Location

	// The rest is set in a query that follows a cube. Cells has the column for each of
	// the fields of a cube.Source; the states among them are NULL in other rows.
	Cells   []Col
	Arrival Col
	Window  string
	History func() (*History, error) `print:"-"`
}

// History is the cells with which a query that follows a cube starts.
type History struct {
	*cube.Source
	// Arrival is when the last of their rows arrived.
	Arrival int64
	Notice  string
}

// String implements Op.
func (c *CubeIntake) String() string {
	if c.History == nil {
		return "Rows for " + c.Cube
	}
	return fmt.Sprintf("Cells of %s, and then its later rows", c.Cube)
}

func (c *CubeIntake) outputs(in []*Node) []Col {
	return columnsOf(slices.Concat(in[0].Cols, c.Cells)...)
}

func (c *CubeIntake) needs(in []*Node, want []Col) [][]Col {
	for i, col := range c.Cells {
		if col != c.Time && !slices.Contains(want, col) {
			c.Cells[i] = nil
		}
	}
	return [][]Col{among(in[0].Cols, want, []Col{c.Time, c.Record, c.Arrival})}
}

func (c *CubeIntake) arrange(a arranger, n *Node) (Flow, error) {
	flow, err := a.node(&n.In[0], Changes)
	if err == nil && flow.Mode != Appends {
		err = fmt.Errorf("the rows of the cube %s could change after it has taken them; "+
			"its FROM may filter, compute, unnest and join tables, but not aggregate a stream", c.Cube)
	}
	return flow, err
}

func (*CubeIntake) isRowWise(*Node) bool { return true }

// followCube binds a cube as a stream: the cells that it has when the query starts,
// and then the rows that it is made of. The aggregates take both.
func (b *binder) followCube(t *sql.Table, o *Object, name string) (*relation, error) {
	f, err := b.cubeFeed(o.Create)
	if err != nil {
		return nil, err
	}
	if f.arrival == nil && !o.Cube.Endless {
		return nil, sql.Errorf(t, "a standing query can follow a cube only if that is made of one stream, row by row").
			Hintf("run it as a plain SELECT, or make it of the streams themselves")
	}
	use := &cubeUse{cubeBody: f.cubeBody, name: o.Name.Name, inputs: f.relation, mixed: true}
	for _, m := range f.measures {
		use.states = append(use.states, b.column(m.Text, batch.Bytes.Type()))
	}
	var w *Window
	f.intake.Cells, f.intake.Arrival = slices.Concat([]Col{f.time}, f.keys, use.states), f.arrival
	f.intake.History = func() (*History, error) {
		frames, err := o.Cube.Frames()
		if err != nil {
			return nil, err
		}
		h := &History{Source: &cube.Source{Layout: f.layout(), Name: use.name, Frames: frames.List}, Arrival: frames.Arrival}
		if w != nil && len(frames.List) > 0 {
			h.fit(w, frames)
		}
		return h, nil
	}
	r := &relation{node: newNode(f.intake, f.node), stream: f.stream}
	if err := use.present(r, t, name, f.keys); err != nil || t.Window == nil {
		return r, err
	}
	if r, err = b.window(t.Window, r, name); err == nil {
		w = r.windows[0].Window
		f.intake.Window = w.Text
	}
	return r, err
}

// fit chooses the frames for a window, and the time at which the cells of each count.
//
// Those are the newest frames for as far back as each is within one pane, which give
// exact refreshes, and any longer ones that the present window reaches. A long frame
// counts at its end, so it leaves a sliding window when its last instant does.
func (h *History) fit(w *Window, frames *cube.Frames) {
	list := slices.Clone(frames.Within(w.Shape.Since, w.Shape.Until))
	exact := len(list)
	for exact > 0 && w.Shape.Pane(list[exact-1].From).To >= list[exact-1].To && list[exact-1].From >= w.Shape.Since {
		exact--
	}
	first, reach := exact, w.Shape.Start(w.Shape.Schedule.Next(min(frames.Now(), w.Shape.Until)-1))
	for first > 0 && list[first-1].To > reach {
		first--
	}
	if w.Shape.Kind == window.Sliding && first < exact || first < len(list) && (list[first].From < w.Shape.Since || list[len(list)-1].To > w.Shape.Until) {
		h.Notice = fmt.Sprintf("%s keeps frames that %s cuts, so that window holds whole frames until they have left it", h.Name, w.Text)
	}
	for i := first; i < exact; i++ {
		if list[i].From = min(list[i].To, w.Shape.Until, frames.Newest+1) - 1; w.Shape.Kind == window.Landmark {
			list[i].From = min(list[exact-1].To, w.Shape.Until, frames.Newest+1) - 1
		}
	}
	h.Frames = list[first:]
}

// followGlobalCube binds GLOBAL name for a cube, in a query that does not end.
func (b *binder) followGlobalCube(t *sql.Table, g *Global, name string) (*relation, error) {
	o := g.Shared
	switch err := checkPeriod(t.Window); {
	case err != nil:
		return nil, err
	case !o.Cube.Growing:
		return nil, sql.Errorf(t, "this site has no cube %s that is made of a stream, so there is none to follow", o.Name.Name).
			Hintf("run this as a plain SELECT, or at a site that has one")
	case t.Window != nil && t.Window.Every == nil && t.Window.Kind != sql.Fixed:
		return nil, sql.Errorf(t.Window, "a global window needs an EVERY, which says how often the sites are asked")
	}
	outer, ctes := b.domain, b.ctes
	b.domain, b.ctes, b.objects = g.domain, nil, append(b.objects, o)
	r, err := b.followCube(t, o, name)
	if b.domain, b.ctes = outer, ctes; err != nil {
		return nil, err
	}
	r.node.Walk(func(n *Node) {
		if _, ok := n.Op.(*CubeIntake); ok {
			g.scan, g.Lateness = scanBelow(n), r.lateness
		}
	})
	g.scan.Live, g.scan.Endless = true, true
	b.addSite(r, name)
	return r, nil
}

// Stream returns the name of the stream whose rows each site reads.
func (g *Global) Stream() string { return g.scan.Name }
