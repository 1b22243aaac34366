package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// StoredCube is the contents of a declared cube.
type StoredCube struct {
	Inputs []CubeInput
	Tilt   *cube.Tilt
	// Frames returns what it holds.
	Frames func() (*cube.Frames, error)
	// Growing says that it goes on taking rows, so a standing query starts from its
	// frames and goes on with those rows. Endless says that every query does.
	Growing, Endless bool
	// Notice, if Frames has set it, is for whoever reads them.
	Notice string
}

// cubeBinding is the binder's knowledge of cubes.
type cubeBinding struct {
	selecting *sql.Select // the block whose FROM is being bound
	planned   *Cube
	series    []cubeSeries
	periods   []*Domain // each has a cube whose window was bound as one period
}

// cubeUse is a cube in a FROM clause whose rows are cells, yet to be merged. A hidden
// item carries it to the aggregates of that block.
type cubeUse struct {
	*cubeBody
	name   string
	inputs *relation // what the body is bound over
	states []Col     // by measure
	// mixed is set where a row may instead be one of the inputs, and its states NULL.
	mixed bool
}

// cubeNamed returns the cube that a table names, or nil.
func (b *binder) cubeNamed(t *sql.Table) *Object {
	if t.Name.Name == "" {
		return nil
	}
	for c := b.ctes; c != nil; c = c.outer {
		if strings.EqualFold(c.Name.Name, t.Name.Name) {
			return nil
		}
	}
	for _, o := range b.catalog.Objects() {
		if o.Kind == sql.CubeObject && strings.EqualFold(o.Name.Name, t.Name.Name) {
			return o
		}
	}
	return nil
}

// cubeTable binds a cube with its window. Unless the block aggregates, the cube is a
// table of its minimal layer, with a column for each aggregate that gives one value.
func (b *binder) cubeTable(t *sql.Table, o *Object) (r *relation, err error) {
	if slices.Contains(b.viewing, o) {
		return nil, sql.Errorf(t.Name, "%s is defined by itself", o.Name.Name)
	}
	ctes := b.ctes
	b.viewing, b.objects, b.ctes = append(b.viewing, o), append(b.objects, o), nil
	defer func() { b.viewing, b.ctes = b.viewing[:len(b.viewing)-1], ctes }()
	if err := checkPeriod(t.Window); err != nil {
		return nil, err
	}
	name := cmp.Or(t.Alias.Name, t.Name.Name)
	if o.Cube.Endless || o.Cube.Growing && b.Standing {
		r, err = b.followCube(t, o, name)
	} else {
		r, err = b.readCube(t, o, name)
	}
	if err != nil || b.cubes.selecting != nil && b.aggregatesRows(b.cubes.selecting) {
		return r, err
	}
	return b.cubeCells(t, r, name)
}

func (b *binder) aggregatesRows(s *sql.Select) bool {
	found := s.GroupAll || len(s.GroupBy) > 0 || s.Having != nil
	for _, it := range s.Items {
		sql.Walk(it.Expr, func(e sql.Expr) bool {
			call, ok := e.(*sql.Call)
			found = found || ok && call.Over == nil && b.Functions.aggregateNamed(call.Name) != nil
			return !found
		})
	}
	return found
}

// cubeCells merges the cells of a cube by all its dimensions.
func (b *binder) cubeCells(t *sql.Table, in *relation, name string) (*relation, error) {
	use, s := in.cubes()[0], &sql.Select{Span: t.Span, From: t, GroupBy: []*sql.Grouping{{Kind: sql.GroupKeys}}}
	for _, it := range in.visible() {
		key := &sql.Name{Span: t.Span, Parts: []sql.Ident{{Span: t.Span, Name: it.name}}}
		s.Items, s.GroupBy[0].Keys = append(s.Items, &sql.SelectItem{Span: t.Span, Expr: key}), append(s.GroupBy[0].Keys, key)
	}
	for _, m := range use.measures {
		if !m.Expands() {
			s.Items = append(s.Items, &sql.SelectItem{Span: t.Span, Expr: m.at, Text: m.name()})
		}
	}
	r, err := b.selectFrom(s, in, nil, nil)
	if err != nil {
		return nil, err
	}
	for _, it := range in.items {
		if it.hidden && it.cube == nil {
			r.items = append(r.items, it)
		}
	}
	r.time, r.record = nil, nil
	return r, r.rename(name, nil)
}

// cubes returns the cubes whose cells are the relation's rows.
func (r *relation) cubes() (uses []*cubeUse) {
	for _, it := range r.items {
		if it.cube != nil {
			uses = append(uses, it.cube)
		}
	}
	return uses
}

// present gives a relation the names of a cube, whose dimensions are in keys.
func (use *cubeUse) present(r *relation, t *sql.Table, name string, keys []Col) error {
	inputs := *use.inputs
	for _, it := range use.inputs.items {
		it.table, it.hidden = name, true
		inputs.items = append(slices.Clip(inputs.items), it)
	}
	use.inputs, r.items = &inputs, nil
	for _, key := range keys {
		r.items = append(r.items, item{name: key.Name, expr: key})
	}
	r.items = append(r.items, item{expr: r.time, hidden: true, cube: use})
	return r.rename(name, t.Columns)
}

// reboundCube binds a cube's definition over stand-ins for the columns that it was made of.
func (b *binder) reboundCube(o *Object) (*cubeUse, error) {
	rows := &Values{Cols: []Col{b.column("time", batch.Timestamp.Type())}}
	use := &cubeUse{name: o.Name.Name, inputs: &relation{stream: stream{name: o.Name.Name, time: rows.Cols[0]}}}
	for _, in := range o.Cube.Inputs {
		rows.Cols = append(rows.Cols, b.column(in.Name, in.Type))
		use.inputs.items = append(use.inputs.items, item{table: in.Table, name: in.Name, hidden: in.Hidden, expr: rows.Cols[len(rows.Cols)-1]})
	}
	use.inputs.node = newNode(rows)
	s, err := cubeSelect(o.Create)
	if err == nil {
		use.cubeBody, err = b.cubeBody(s, use.inputs)
	}
	return use, err
}

// CubeShape returns the tilt and the columns of a cube, without opening its source.
func CubeShape(o *Object, settings Settings) (*cube.Tilt, []CubeColumn, error) {
	b := &binder{Settings: settings, memory: &memory{}}
	tilt, _, err := b.cubeOptions(o.Create)
	if err != nil {
		return nil, nil, err
	}
	use, err := b.reboundCube(o)
	if err != nil {
		return nil, nil, err
	}
	var columns []CubeColumn
	for i, d := range use.dimensions {
		role := "dimension"
		if i < slices.Min(use.depths) {
			role = "observed dimension"
		}
		columns = append(columns, CubeColumn{d.name, d.expr.Type, role, false})
	}
	for _, m := range use.measures {
		column := CubeColumn{m.name(), m.Type, m.Text, m.Expands()}
		if m.Expands() {
			column.Type = batch.RowOf(m.Columns...)
		}
		columns = append(columns, column)
	}
	return tilt, columns, nil
}

// CubeColumn describes a dimension or an aggregate of a cube.
type CubeColumn struct {
	Name string
	Type batch.Type
	Role string // the kind of dimension, or the call
	Rows bool   // it is a function that gives rows, each of Type
}

// readCube binds the frames that a cube now holds.
func (b *binder) readCube(t *sql.Table, o *Object, name string) (*relation, error) {
	frames, err := o.Cube.Frames()
	if err != nil {
		return nil, err
	}
	if o.Cube.Notice != "" {
		b.notice("%s", o.Cube.Notice)
	}
	use, err := b.reboundCube(o)
	if err != nil {
		return nil, err
	}
	source := &cube.Source{Layout: use.layout(), Name: use.name}
	scan := &Scan{Source: source, Name: use.name}
	for i, f := range source.Fields() {
		scan.Cols, scan.Fields = append(scan.Cols, b.column(f.Name, f.Type)), append(scan.Fields, i)
	}
	r, n := &relation{node: newNode(scan), stream: stream{name: use.name, time: scan.Cols[0]}}, 1+len(use.dimensions)
	use.states = scan.Cols[n:]
	if err := use.present(r, t, name, scan.Cols[1:n]); err != nil {
		return nil, err
	}
	if s := t.Window; s != nil && (s.Every != nil || s.Kind != sql.Fixed && b.scheduled[b.domain.at]) {
		return b.cubeSeries(s, r, name, frames, source)
	}
	return r, b.cubePeriod(t, r, name, frames, source)
}

// describeFrames is the text of a Scan of a cube.
func describeFrames(s *cube.Source, scan *Scan) string {
	var names []string
	for _, d := range s.Dimensions[:s.Depths[s.Nearest(scan.Fields)]] {
		names = append(names, d.Name)
	}
	return fmt.Sprintf("Scan %s (%s) from cuboid (%s) of %d frames", scan.Name, list(scan.Cols), strings.Join(names, ", "), len(s.Frames))
}

// blockSummary binds a call over the rows of a block, which may be the cells of a cube.
func (c context) blockSummary(call *sql.Call, f *agg.Function) (*boundSummary, error) {
	uses := c.from.cubes()
	if len(uses) == 0 {
		return c.summary(call, f, c.from.eventTime)
	}
	if len(uses) > 1 {
		return nil, sql.Errorf(call, "this would aggregate the cells of two cubes, or two periods, joined to each other").
			Hintf("aggregate each in a subquery, and join those")
	}
	use, bare := uses[0], *call
	bare.Filter = nil
	var obstacle error
	for _, try := range []*sql.Call{call, &bare} { // a FILTER is the stored call's own, or else on dimensions
		asked, err := c.stored(try, f, use.inputs)
		if errors.Is(err, errAgain) {
			return nil, err
		}
		if obstacle = cmp.Or(obstacle, err); err != nil {
			continue
		}
		s, err := c.completed(use, asked)
		if obstacle = cmp.Or(obstacle, err); s == nil {
			continue
		}
		if s.Text, s.at = sql.Format(call), call; try != call {
			filter, err := c.condition(call.Filter)
			if err != nil {
				return nil, err
			}
			s.filter = expr.And(filter, s.filter)
		}
		return s, nil
	}
	// What ignores repeats is the same over the cells as over their rows.
	if s, err := c.summary(call, f, nil); err == nil && len(s.args) > 0 && !s.Ordered && (s.Idempotent || call.Distinct) {
		return s, nil
	}
	if name := use.measureAmong(call.Args); name != "" {
		return nil, sql.Errorf(call, "%s is an aggregate of the cube %s already", name, use.name).
			Hintf("write %s by itself, which gives its value for each group; to aggregate those values, use a subquery", name)
	}
	if e, ok := errors.AsType[*sql.Error](obstacle); ok {
		return nil, e.Hintf("%s", use.holdings())
	}
	return nil, sql.Errorf(call, "the cube %s does not hold %s", use.name, sql.Format(call)).Hintf("%s", use.holdings())
}

// countOfRows returns count(*) for count(1), and any other call as it is.
func countOfRows(call *sql.Call) *sql.Call {
	if call.Name != "count" || len(call.Args) != 1 || call.Distinct {
		return call
	}
	if constant, ok := call.Args[0].(*sql.Literal); !ok || constant.Kind == sql.Null {
		return call
	}
	star := *call
	star.Args = nil
	return &star
}

// measureAmong returns the alias of an aggregate that is one of args and hides no input, or "".
func (use *cubeUse) measureAmong(args []sql.Expr) string {
	for _, arg := range args {
		if n, ok := arg.(*sql.Name); ok {
			name := n.Parts[len(n.Parts)-1].Name
			if slices.ContainsFunc(use.measures, func(m measure) bool { return strings.EqualFold(m.name(), name) }) && len(find(use.inputs.items, "", name)) == 0 {
				return name
			}
		}
	}
	return ""
}

func (use *cubeUse) holdings() string {
	var calls []string
	for _, m := range use.measures {
		calls = append(calls, m.Text)
	}
	text := "it can answer " + strings.Join(calls, ", ")
	if len(use.dimensions) > 0 {
		text += ", grouped and filtered by " + someNames(use.dimensions)
	}
	return text
}

// completed returns the call that gives what is asked from a cube's states, or nil
// and perhaps the reason why a measure that comes near cannot give it.
func (b *binder) completed(use *cubeUse, asked *boundSummary) (_ *boundSummary, obstacle error) {
	for i, m := range use.measures {
		if !slices.EqualFunc(m.args, asked.args, expr.Equal) || (m.filter == nil) != (asked.filter == nil) ||
			m.filter != nil && !expr.Equal(m.filter, asked.filter) {
			continue
		}
		a, err := agg.Answer(agg.Use{Function: m.function, Call: m.call}, agg.Use{Function: asked.function, Call: asked.call})
		if err != nil {
			if !errors.Is(err, agg.ErrUnrelated) {
				obstacle = cmp.Or(obstacle, callError(asked.at, err))
			}
			continue
		}
		state := use.states[i]
		s := &boundSummary{Summary: &Summary{Aggregate: agg.Final(a)}, args: []*expr.Expr{state}}
		if use.mixed {
			if s.Aggregate, s.args = agg.Resumed(a), slices.Concat(m.args, s.args); m.filter != nil {
				s.filter = b.call("or", b.call("not", b.call("is null", state)), m.filter)
			}
		}
		s.function, s.call = agg.Fixed(asked.function, s.Aggregate), agg.Call{Args: s.Args, Params: asked.call.Params}
		for _, field := range s.Columns {
			s.Results = append(s.Results, b.column(field.Name, field.Type))
		}
		if !s.Expands() {
			s.Results = []Col{b.column(asked.Text, s.Type)}
		}
		return s, nil
	}
	return nil, obstacle
}

// cubeName binds a name that is no dimension of a cube in FROM, and may be one of its
// aggregates. It returns neither value nor error for a name that the cube has never had.
func (c context) cubeName(n *sql.Name) (*expr.Expr, error) {
	name := n.Parts[len(n.Parts)-1].Name
	for _, use := range c.from.cubes() {
		for _, m := range use.measures {
			if strings.EqualFold(m.name(), name) && c.clause == "" && !m.Expands() {
				return c.expr(m.at)
			}
		}
		if at := slices.IndexFunc(use.inputs.items, func(it item) bool { return strings.EqualFold(it.name, name) }); at >= 0 {
			hint := use.holdings()
			if kind := use.inputs.items[at].expr.Type.Kind; kind == batch.Timestamp || kind == batch.Date {
				hint = "choose a period with a window after its name, such as [FROM '2026-03-01' TO '2026-04-01'] or [EVERY 1 DAY]; " + hint
			}
			return nil, sql.Errorf(n, "%s is not a dimension of the cube %s", name, use.name).Hintf("%s", hint)
		}
	}
	return nil, nil
}
