package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// open returns the query in a session of its own, among the stand-ins of its objects.
func (g *Global) open(config Config, site string) (*Session, *query, error) {
	s := NewSession(config)
	if err := s.SetAll(g.Settings); err != nil {
		return nil, nil, err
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
	defer Rescue(&err)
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
