package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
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
		if err == nil && option.Name.Name == "site_timeout" {
			g.Timeout, err = DurationOption(option)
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
	ctx, cancel := s.interruptible(j.env.Context)
	defer cancel()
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
