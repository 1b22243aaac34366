package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// Exchange is how a session reaches the other sites.
type Exchange interface {
	// Site returns the name of this one.
	Site() string
	// Shared returns the outline of a stream that some site shares, or nil.
	Shared(name string) *Outline
	// Extent returns that of a shared cube over the sites that answer.
	Extent(name string) (plan.Extent, error)
	// Gather has every site summarise its rows for a query, and calls each for one refresh
	// after another, until that fails or, unless the query is endless, there is no more.
	Gather(ctx context.Context, query *Global, planned *plan.Global, each func(Refresh) error) error
}

// Refresh is what the sites have answered for one window.
type Refresh struct {
	End, Revision int64
	First         int64          // the time of the earliest row at any site
	Missing       []string       // the sites whose rows it lacks
	Rows          []*batch.Batch // as plan.Gather describes
}

// Global is a query that reads FROM GLOBAL, with all that another process needs to plan it alike.
type Global struct {
	SQL      string
	Names    []string          `json:",omitempty"` // for its first columns
	Settings map[string]string `json:",omitempty"` // as Session.Set takes them
	Now      int64
	Objects  []Outline    // those that it reads
	Extent   *plan.Extent `json:",omitempty"` // if it reads a cube
	Endless  bool
	// Timeout is site_timeout in microseconds, and ReviseMemory is revise_memory.
	Timeout, ReviseMemory int64
}

// Outline is an object without its rows, or any word of where they come from.
type Outline struct {
	Name         string
	SQL          string
	Fields       []batch.Field    `json:",omitempty"` // unless it is a view
	Time, Weight string           `json:",omitempty"` // as in connect.Info
	TimeOption   string           `json:",omitempty"` // of a stream, as it was written
	Inputs       []plan.CubeInput `json:",omitempty"` // of a cube
	// Whole is the declaration of a cube with its FROM, for a query that follows its rows.
	Whole string `json:",omitempty"`
}

// OutlineOf returns the outline of an object.
func OutlineOf(o *plan.Object) Outline {
	c := &sql.Create{Kind: o.Kind, Name: o.Name}
	if o.Cube != nil {
		return cubeOutline(o)
	}
	if o.Source == nil {
		c.Columns, c.Options, c.Query = o.Columns, o.Options, o.Query
		return Outline{Name: o.Name.Name, SQL: sql.Format(c)}
	}
	options := o.Options
	if o.From != nil && o.From.Call != nil {
		options = slices.Concat(options, o.From.Call.Named)
	}
	if o.Kind != sql.StreamObject {
		c.Kind, options = sql.TableObject, nil
	}
	var timed string
	for _, option := range options {
		if slices.Contains([]string{"time", "lateness", "diff", "sampled_at", "shared"}, option.Name.Name) {
			c.Options = append(c.Options, option)
		}
		if option.Name.Name == "time" {
			timed = "time => " + sql.Format(option.Value)
		}
	}
	info := o.Source.Info()
	return Outline{Name: o.Name.Name, SQL: sql.Format(c), Fields: info.Fields, Time: info.Time, Weight: info.Weight, TimeOption: timed}
}

// Outline returns that of the stream that is declared.
func (d *Declaration) Outline() Outline {
	return OutlineOf(&plan.Object{Create: d.Create, Source: &standIn{outline: Outline{Fields: d.Fields}}})
}

// cubeOutline leaves out what the cube is made of, which may differ between sites.
func cubeOutline(o *plan.Object) Outline {
	body := *o.Query.Body.(*sql.Select)
	body.From, body.Where = &sql.Table{Name: o.Name}, nil
	options := slices.SortedFunc(slices.Values(o.Options), func(a, b *sql.Option) int { return strings.Compare(a.Name.Name, b.Name.Name) })
	outline := Outline{Name: o.Name.Name, Inputs: o.Cube.Inputs, SQL: sql.Format(&sql.Create{Kind: o.Kind, Name: o.Name, Options: options, Query: &sql.Query{Body: &body}})}
	_, columns, _ := NewSession(Config{}).CubeShape(o) // it was checked when it was declared
	for _, c := range columns {
		outline.Fields = append(outline.Fields, batch.Field{Name: c.Name, Type: c.Type})
	}
	return outline
}

// Columns returns the outline's columns as CREATE lists them.
func (o Outline) Columns() string {
	return strings.TrimPrefix(batch.RowOf(o.Fields...).String(), "ROW")
}

// standIn is the source of an outline.
type standIn struct {
	connect.Stored
	outline Outline
}

func (s *standIn) Info() connect.Info {
	return connect.Info{Name: s.outline.Name, Fields: s.outline.Fields, Time: s.outline.Time, Weight: s.outline.Weight}
}

func (o Outline) object() (*plan.Object, error) {
	c, err := parseOne[*sql.Create](cmp.Or(o.Whole, o.SQL))
	if err != nil || o.Fields == nil {
		return &plan.Object{Create: c}, err
	}
	if c.Kind == sql.CubeObject {
		return &plan.Object{Create: c, Cube: &plan.StoredCube{Inputs: o.Inputs, Growing: o.Whole != ""}}, nil
	}
	return &plan.Object{Create: c, Source: &standIn{outline: o}}, nil
}

func parseOne[S sql.Statement](text string) (statement S, err error) {
	statements, err := sql.Parse(text)
	if len(statements) == 1 {
		if statement, ok := statements[0].(S); ok {
			return statement, nil
		}
	}
	return statement, errors.Join(fmt.Errorf("this release cannot read %q", text), err)
}

// checkShared reports a mistake in an option of a declaration, if that is shared.
func checkShared(c *sql.Create, option *sql.Option) error {
	switch value := strings.ToLower(strings.Trim(sql.Format(option.Value), "'")); {
	case option.Name.Name != "shared":
	case c.Kind != sql.StreamObject && c.Kind != sql.CubeObject:
		return sql.Errorf(option, "only a stream or a cube can be shared")
	case value != "true" && value != "false":
		return sql.Errorf(option.Value, "shared must be true or false")
	}
	return nil
}

// sites returns what the session's plans know of the sites.
func (s *Session) sites() *plan.Sites {
	x := s.config.Exchange
	if x == nil {
		return nil
	}
	return &plan.Sites{Name: x.Site(), RawRows: s.settings.rawRows, Extent: x.Extent, Shared: func(name string) *plan.Object {
		if outline := x.Shared(name); outline != nil {
			if o, err := outline.object(); err == nil {
				return o
			}
		}
		return nil
	}}
}

// global returns the checked query as other sites take it.
func (s *Session) global(q *query) (*Global, error) {
	var file *plan.Scan
	q.planned.Global.Local.Walk(func(n *plan.Node) {
		if scan, ok := n.Op.(*plan.Scan); ok && s.catalog.opening(scan.Source) != nil {
			file = scan
		}
	})
	if file != nil {
		return nil, sql.Errorf(q.syntax, "the other sites cannot read %s", file.Name).Hintf("give each site a table of that name, with CREATE TABLE")
	}
	g := &Global{SQL: sql.Format(q.syntax), Settings: s.changedSettings(), Now: q.settings.Env.Now, Endless: q.planned.Global.Endless,
		Timeout: s.settings.siteTimeout, ReviseMemory: s.settings.reviseMemory}
	if planned := q.planned.Global; planned.Shared.Cube != nil && !planned.Endless {
		g.Extent = &planned.Extent
	}
	for _, column := range q.names {
		g.Names = append(g.Names, column.Name.Name)
	}
	for _, o := range q.planned.Objects {
		if !slices.ContainsFunc(g.Objects, func(other Outline) bool { return other.Name == o.Name.Name }) {
			outline := OutlineOf(o)
			if o.Cube != nil && g.Endless {
				outline.Whole = Definition(o.Create)
			}
			g.Objects = append(g.Objects, outline)
		}
	}
	return g, nil
}

// globalView returns the query of a materialized view if it reads GLOBAL, and otherwise nil.
func (r *script) globalView(c *sql.Create) (*Global, error) {
	if c.Kind != sql.MaterializedViewObject || !r.readsGlobal(c.Query) {
		return nil, nil
	}
	if c.Query.Emit != "" && c.Query.Emit != sql.EmitSnapshot {
		return nil, sql.Errorf(c.Name, "a global view gives whole results, so it takes no other EMIT than SNAPSHOT")
	}
	whole := *c.Query
	whole.Emit = sql.EmitSnapshot
	q := r.newQuery(&whole, r.catalog.objects)
	q.names, q.settings.Sites.Endless = c.Columns, true
	if err := q.check(); err != nil {
		return nil, err
	}
	if len(q.scans) > 0 {
		return nil, sql.Errorf(c.Name, "any site may compute a global view, so it cannot read %s after its aggregation", q.scans[0].Name).
			Hintf("join it before GROUP BY, or in the query that reads the view")
	}
	g, err := r.global(q)
	for _, option := range c.Options {
		switch literal, ok := option.Value.(*sql.Literal); {
		case err != nil || option.Name.Name != "site_timeout":
		case !ok:
			err = sql.Errorf(option.Value, "site_timeout must be a length of time, such as '5 seconds'")
		default:
			if g.Timeout, err = parseDuration(literal.Text); err != nil {
				err = sql.Errorf(option.Value, "%v", err)
			}
		}
	}
	return g, err
}

func (r *script) readsGlobal(syntax *sql.Query) bool {
	q := r.newQuery(syntax, r.catalog.objects)
	return r.config.Exchange != nil && q.check() == nil && q.planned.Global != nil
}

// followGlobal gives the result of a query that reads GLOBAL until the session is interrupted.
func (r *script) followGlobal(syntax *sql.Query) error {
	q := r.newQuery(syntax, r.catalog.objects)
	q.settings.Sites.Endless = true
	return r.enqueue(q)
}

// gather sends the refreshes of the job's global query.
func (j *job) gather(step *plan.Step, next op.Operator) error {
	s, planned := j.session, j.global.planned.Global
	g, err := s.global(j.global)
	if err == nil && j.pastReturn != nil {
		err = j.pastReturn()
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(j.env.Context)
	defer cancel()
	defer context.AfterFunc(s.interrupted, cancel)()
	out, once := op.NewOutlet(j.env, next), step.Node.Flow.Once
	var told []string
	err = s.config.Exchange.Gather(ctx, g, planned, func(r Refresh) error {
		if len(r.Missing) > 0 && !slices.Equal(told, r.Missing) {
			s.config.Notice("the result lacks the rows of these sites, which did not answer within site_timeout: " + strings.Join(r.Missing, ", "))
		}
		told = r.Missing
		planned.Show(r.End, r.First, r.Revision, r.Missing)
		j.env.Now = now()
		sent := out.SendEach(len(r.Rows), func(_, i int) (*batch.Batch, error) { return r.Rows[i], nil })
		if err := out.End(op.Step{Refresh: true, Last: once, Clock: r.End}, sent); err != nil {
			return err
		}
		return j.flush()
	})
	if interrupted := s.interrupted.Err() != nil && j.env.Context.Err() == nil; err == nil && !once || interrupted && errors.Is(err, context.Canceled) {
		err = out.End(op.Step{Last: true}, nil)
	}
	if errors.Is(err, op.ErrEnough) {
		return nil
	}
	return err
}

// open returns the query in a session of its own, among the stand-ins of its objects.
func (g *Global) open(config Config, site string) (*Session, *query, error) {
	s := NewSession(config)
	for _, name := range slices.Sorted(maps.Keys(g.Settings)) {
		if err := s.Set(name, g.Settings[name]); err != nil {
			return nil, nil, err
		}
	}
	for _, outline := range g.Objects {
		o, err := outline.object()
		if err != nil {
			return nil, nil, err
		}
		s.catalog.objects = append(s.catalog.objects, o)
	}
	syntax, err := parseOne[*sql.Query](g.SQL)
	if err != nil {
		return nil, nil, err
	}
	q := s.newQuery(syntax, s.catalog.objects)
	q.settings.Sites, q.settings.Env.Now = &plan.Sites{Name: site, Endless: g.Endless, RawRows: s.settings.rawRows}, g.Now
	q.settings.Sites.Extent = func(string) (plan.Extent, error) { return *cmp.Or(g.Extent, new(plan.Extent)), nil }
	for _, name := range g.Names {
		q.names = append(q.names, &sql.Column{Name: sql.Ident{Name: name}})
	}
	if err = q.check(); err == nil && q.planned.Global == nil {
		err = fmt.Errorf("%q does not read GLOBAL", g.SQL)
	}
	return s, q, err
}

// Plan returns how the query is cut, and what its result is like.
func (g *Global) Plan(site string) (*plan.Global, Result, error) {
	_, q, err := g.open(Config{}, site)
	if err != nil {
		return nil, Result{}, err
	}
	return q.planned.Global, q.result(), nil
}

// Run runs the query with config.Exchange. It must read no table after its aggregation.
func (g *Global) Run(ctx context.Context, config Config, out Output) error {
	s, q, err := g.open(config, config.Exchange.Site())
	if err != nil {
		return err
	}
	_, err = s.script(ctx, out, func(r *script) error { return r.enqueue(q) })
	return err
}

// local returns the part of the query that a site runs, among the query's own views and those
// streams, cubes and tables of the site that it reads.
func (g *Global) local(config Config, site string, own []*plan.Object) (*Session, *query, error) {
	s, q, err := g.open(config, site)
	if err != nil {
		return nil, nil, err
	}
	q.settings.Sites.Local = true
	if q.planned, err = q.plan(); err != nil {
		return nil, nil, err
	}
	objects := q.catalog.objects
	for i, o := range objects {
		if o != q.planned.Global.Shared && !slices.ContainsFunc(q.planned.Scans(), func(s *plan.Scan) bool { return s.Source == o.Source }) {
			continue
		}
		wanted := g.Objects[i]
		if objects[i] = find(own, wanted.Name); objects[i] == nil || plan.IsShared(o.Create) != plan.IsShared(objects[i].Create) {
			return nil, nil, fmt.Errorf("site %s has no %s %s", site, o.Kind, wanted.Name)
		}
		if err := wanted.Fits(site, OutlineOf(objects[i])); err != nil {
			return nil, nil, err
		}
	}
	return s, q, nil
}

// Local returns a site's part of a query that reads a stream, and the objects for its Flow.
func (g *Global) Local(site string, own []*plan.Object) (Standing, []*plan.Object, error) {
	_, q, err := g.local(Config{}, site, own)
	if err != nil {
		return Standing{}, nil, err
	}
	return Standing{Query: q.syntax, Settings: g.Settings, Created: g.Now, Site: site}, q.catalog.objects, nil
}

// ReadCube runs a site's part of a query that reads a cube.
func (g *Global) ReadCube(ctx context.Context, config Config, site string, own []*plan.Object, to op.Operator) (err error) {
	defer rescue(&err)
	s, q, err := g.local(config, site, own)
	if err == nil {
		q.planned, err = q.plan()
	}
	if err != nil {
		return err
	}
	j := s.newJob(ctx, s.config.Reject)
	if err := j.build([]*plan.Node{q.planned.Root}, []op.Operator{to}); err != nil {
		return err
	}
	return j.run()
}

// Fits reports how a site's object differs from the outline that a query was planned with.
func (o Outline) Fits(site string, theirs Outline) error {
	if !strings.EqualFold(o.Columns(), theirs.Columns()) {
		return fmt.Errorf("%s has the columns %s at site %s, which differ from %s; they must be the same at every site", o.Name, theirs.Columns(), site, o.Columns())
	}
	if bare := strings.NewReplacer("'", "", `"`, "").Replace; !strings.EqualFold(bare(o.TimeOption), bare(theirs.TimeOption)) {
		const none = "no option time"
		return fmt.Errorf("%s has %s at site %s, and %s at another; it must be the same at every site", o.Name, cmp.Or(theirs.TimeOption, none), site, cmp.Or(o.TimeOption, none))
	}
	if len(o.Inputs)+len(theirs.Inputs) > 0 && !strings.EqualFold(o.SQL, theirs.SQL) {
		return fmt.Errorf("the cube %s has other options, dimensions or aggregates at site %s; they must be the same at every site", o.Name, site)
	}
	return nil
}

// Threads returns so many threads, as aggregates borrow them.
func Threads(n int) agg.Workers { return workers(max(n, 1)) }
