package plan

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/window"
)

// Cube says how the rows of the query that CubeRows returns become a cube. The
// first column of those rows is their time.
type Cube struct {
	cube.Layout
	Tilt *cube.Tilt
	// Inputs are the columns that its definition could name, by which it is bound
	// again when it is read.
	Inputs []CubeInput
	// Arrival is the position of the rows' arrival times, or -1.
	Arrival int

	rows  []Col
	keys  []Col
	calls []*Summary
}

// CubeInput is a column of the FROM clause of a cube.
type CubeInput struct {
	Table  string `json:",omitempty"`
	Name   string
	Type   batch.Type
	Hidden bool `json:",omitempty"`
}

// CubeRows returns the query that feeds a cube. Its plan has a Cube.
func CubeRows(c *sql.Create) *sql.Query {
	q := *c.Query
	q.Feeds = c
	return &q
}

// cubeOptions returns a cube's tilt, and its option time or nil.
func (b *binder) cubeOptions(c *sql.Create) (_ *cube.Tilt, time *sql.Option, err error) {
	kind, keep := cube.Natural, ""
	grain := window.Grid{Length: window.Length{Units: batch.Minute}, Zone: b.Env.Zone}
	given, names := map[string]sql.Node{}, []string{"grain", "tilt", "keep", "time", "shared"}
	for _, o := range c.Options {
		name, text := o.Name.Name, strings.ToLower(strings.Trim(sql.Format(o.Value), "'"))
		switch given[name] = o.Value; name {
		case "grain":
			if grain.Length, err = b.grain(o, text); err != nil {
				return nil, nil, err
			}
		case "tilt":
			if kind = cube.Kind(text); !slices.Contains([]cube.Kind{cube.Natural, cube.Logarithmic, cube.Pyramidal}, kind) {
				return nil, nil, sql.Errorf(o.Value, "tilt must be 'natural', 'logarithmic' or 'pyramidal'")
			}
		case "keep":
			keep = text
		case "time":
			time = o
		case "shared":
			if text != "true" && text != "false" {
				return nil, nil, sql.Errorf(o.Value, "shared must be true or false")
			}
		default:
			return nil, nil, sql.Errorf(o.Name, "a cube has no option %s", name).Hintf("its options are %s", strings.Join(names, ", ")).Suggest(name, names)
		}
	}
	tilt, err := cube.NewTilt(kind, grain, keep)
	if errors.Is(err, cube.ErrGrain) {
		return nil, nil, sql.Errorf(given["grain"], "%v", err)
	} else if err != nil {
		return nil, nil, sql.Errorf(given["keep"], "%v", err)
	}
	return tilt, time, nil
}

func (b *binder) grain(o *sql.Option, text string) (window.Length, error) {
	e, err := b.constant(o.Value, "grain")
	if err != nil {
		return window.Length{}, err
	}
	if e, err = expr.Coerce(b.Env, e, batch.Interval.Type()); err == nil {
		p, _ := e.Value.(batch.Period)
		if lengths := []int64{p.Micros, p.Days, p.Months}; slices.Min(lengths) == 0 && slices.Max(lengths) == p.Micros+p.Days+p.Months {
			return window.Length{Units: p.Micros, Days: p.Days, Months: p.Months, Weeks: p.Days%7 == 0 && strings.Contains(text, "week")}, nil
		}
	}
	return window.Length{}, sql.Errorf(o.Value, "grain must be a length of time in one unit, such as '15 minutes' or '1 day'")
}

// cubeFeed is the rows that a cube is made of, bound to their source.
type cubeFeed struct {
	*relation // its time is a column of its own
	*cubeBody
	tilt   *cube.Tilt
	intake *CubeIntake
	keys   []Col // a column of its own for each dimension
}

func (b *binder) cubeFeed(c *sql.Create) (*cubeFeed, error) {
	s, err := cubeSelect(c)
	if err != nil {
		return nil, err
	}
	tilt, timeOption, err := b.cubeOptions(c)
	if err != nil {
		return nil, err
	}
	defer b.with(c.Query.With)()
	outer, selecting := b.domain, b.cubes.selecting
	b.domain, b.cubes.selecting = &Domain{at: c, nested: true}, nil
	defer func() { b.domain, b.cubes.selecting = outer, selecting }()
	objects := len(b.objects)
	from, err := b.from(s.From, nil)
	if err != nil {
		return nil, err
	}
	if from.node, err = (context{binder: b, from: from}).where(from.node, s.Where); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkFeed(s, from.node, b.objects[objects:]), b.unsampled("a cube", c.Query, s.From, from.node)); err != nil {
		return nil, err
	}
	time, err := b.cubeTime(c, timeOption, from)
	if err != nil {
		return nil, err
	}
	f := &cubeFeed{relation: from, tilt: tilt}
	from.time = b.column("time", time.Type)
	from.node = newNode(&Compute{Defs: []Def{{from.time, time}}}, from.node)
	if f.cubeBody, err = b.cubeBody(s, from); err != nil {
		return nil, err
	}
	own := &Compute{}
	for _, d := range f.dimensions {
		f.keys = append(f.keys, b.column(d.name, d.expr.Type))
		own.Defs = append(own.Defs, Def{f.keys[len(f.keys)-1], d.expr})
	}
	f.intake = &CubeIntake{Cube: c.Name.Name, Time: from.time, Zone: b.Env.Zone}
	if from.node = newNode(own, from.node); from.skips {
		var cols []Col
		from.node, cols = b.compute(from.node, b.recordOf(from, from))
		f.intake.Record, from.record = cols[0], cols[0]
	}
	if from.arrival != nil && scanBelow(from.node) != nil && from.node.provides(from.arrival) {
		f.arrival = from.arrival
	} else {
		f.arrival = nil
	}
	return f, nil
}

// checkFeed refuses rows that could be taken back.
func checkFeed(s *sql.Select, rows *Node, read []*Object) error {
	switch {
	case slices.ContainsFunc(read, func(o *Object) bool { return o.Kind == sql.CubeObject }):
		return sql.Errorf(s.From, "a cube cannot be made of another cube").Hintf("make it of that cube's stream")
	case hasWindow(rows):
		return sql.Errorf(s.From, "a cube cuts time by itself, so its FROM has no window").Hintf("set its finest frames with WITH (grain => '1 minute')")
	case isSigned(rows):
		return sql.Errorf(s.From, "a cube cannot take rows back, so it cannot read a source with diff").Hintf("read the sign as a column, as in sum(bytes * sign)")
	}
	return nil
}

func (b *binder) cubeTime(c *sql.Create, option *sql.Option, from *relation) (time *expr.Expr, err error) {
	var at sql.Node = c.Name
	if option != nil {
		at = option.Value
		time, err = b.columnOption(from, option)
	} else if time, err = b.defaultTime(at, from); err != nil {
		if e, ok := errors.AsType[*sql.Error](err); ok {
			err = e.Hintf("name the time, which may be an epoch number, with CREATE CUBE %s WITH (time => expression)", sql.QuoteName(c.Name.Name))
		}
	}
	if err != nil {
		return nil, err
	}
	time, err = expr.EventTime(b.Env, time, nil)
	return time, bindError(at, nil, err)
}

// cubeRows binds the query of CubeRows.
func (b *binder) cubeRows(c *sql.Create) (*relation, error) {
	f, err := b.cubeFeed(c)
	if err != nil {
		return nil, err
	}
	planned := &Cube{Layout: f.layout(), Tilt: f.tilt, Arrival: -1, keys: f.keys, rows: slices.Concat([]Col{f.time}, f.keys)}
	for _, it := range f.items {
		planned.Inputs = append(planned.Inputs, CubeInput{it.table, it.name, it.expr.Type, it.hidden})
	}
	node := newNode(f.intake, f.node)
	for _, m := range f.measures {
		var cols []Col
		node, cols = b.compute(node, append(slices.Clip(m.args), m.filter)...)
		m.Inputs, m.Filter = cols[:len(m.args)], cols[len(m.args)]
		planned.calls, planned.rows = append(planned.calls, m.Summary), columnsOf(slices.Concat(planned.rows, cols)...)
	}
	if b.Standing && f.arrival != nil {
		planned.rows = columnsOf(append(planned.rows, f.arrival)...)
		planned.Arrival = slices.Index(planned.rows, f.arrival)
	}
	r := &relation{node: node}
	for _, col := range planned.rows {
		r.items = append(r.items, item{name: col.Name, expr: col})
	}
	b.cubes.planned = planned
	return r, nil
}

// Gather returns the aggregation of a cube's rows, with the start of each one's frame
// as a last column. At each refresh it gives, for the rows since the one before, the
// frame, the dimensions and the states of each cell of the minimal layer.
func (c *Cube) Gather() *Node {
	frame := expr.Column(-1, "frame", batch.Timestamp.Type())
	g := &Aggregate{Keys: slices.Concat([]Col{frame}, c.keys)}
	for _, call := range c.calls {
		g.Calls = append(g.Calls, partialOf(call.Text, call.Aggregate, call.Inputs, call.Filter))
	}
	return refreshed(g, slices.Concat(c.rows, []Col{frame}))
}

// Rollup returns the aggregation that, at each refresh, merges the cells of one cuboid
// that have come since the one before into those of the same or a coarser one.
func (c *Cube) Rollup(from, to int) *Node {
	g, in := &Aggregate{Keys: c.keys[:c.Depths[to]]}, slices.Clone(c.keys[:c.Depths[from]])
	for _, call := range c.calls {
		state := expr.Column(-1, call.Text, batch.Bytes.Type())
		in, g.Calls = append(in, state), append(g.Calls, partialOf(call.Text, agg.Final(call.Aggregate), []Col{state}, nil))
	}
	return refreshed(g, in)
}

func partialOf(text string, a *agg.Aggregate, inputs []Col, filter Col) *Summary {
	p := agg.Partial(a)
	p.Unbounded = p.Approximate // new sketches grow with their rows, and are then worth a thread each
	return &Summary{Aggregate: p, Text: text, Inputs: inputs, Filter: filter, Results: []Col{expr.Column(-1, text, p.Type)}}
}

func refreshed(g *Aggregate, in []Col) *Node {
	flow := Flow{Mode: Snapshots}
	return above(&Node{Op: &Values{Cols: in}, Cols: in, Flow: flow}, g, flow)
}
