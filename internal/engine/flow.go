package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// Standing is a query that runs for as long as its streams and tables last.
type Standing struct {
	Name  string // in riffle_adaptations
	Query *sql.Query
	Names []*sql.Column // for its first columns
	// Options are those of the view's WITH list.
	Options []*sql.Option
	// Settings are names and values as Session.Set takes them.
	Settings map[string]string
	// Created is the value of now(), in microseconds, or 0 for the present. State
	// that depends on it can be loaded only if it is the same.
	Created int64
	// Site, unless empty, asks for only that site's part of a query that reads GLOBAL.
	Site string
	// Out is called once, by NewFlow, and returns what takes the rows.
	Out func(Result) op.Operator
}

// Flow is the operators of some standing queries, which share what work they can.
// It reads no clock and waits for nothing: its caller brings it rows and the time, and
// the same calls give the same results. It is for one goroutine at a time, and is of
// no more use after an error.
type Flow struct {
	ctx     context.Context
	session *Session
	objects []*plan.Object
	views   []*flowView

	job     *job
	inlets  map[string][]*inlet // by the name of a stream or table, in lower case
	stale   []*inlet            // those of tables whose changes have had no refresh
	started bool
	// The step under way has these rows.
	feeding *inlet
	fed     []Arrived
}

// flowView is a standing query, and the operator that hands on its rows.
type flowView struct {
	Standing
	op.Operator
	settings settings
	sharing  plan.Sharing
	objects  []*plan.Object
	accounts []int
	ended    bool
	governed
}

func (v *flowView) End(step op.Step) error {
	v.ended = v.ended || step.Last
	return v.Operator.End(step)
}

// NewFlow plans the views. Each object with stored rows has a Source: that of a stream
// is Live and Endless and is never scanned, and that of a table holds its rows as they
// now are. Config.Memory is a limit for each view.
func NewFlow(ctx context.Context, config Config, objects []*plan.Object, views []Standing) (_ *Flow, err error) {
	defer Rescue(&err)
	f := &Flow{ctx: ctx, session: NewSession(config), objects: objects}
	for _, view := range views {
		view.Created = cmp.Or(view.Created, now())
		f.views = append(f.views, &flowView{Standing: view})
	}
	if err := f.build(); err != nil {
		return nil, err
	}
	return f, nil
}

// plan plans a view under its own settings.
func (f *Flow) plan(v *flowView) (err error) {
	s := f.session
	s.settings = defaultSettings()
	if err := s.SetAll(v.Settings); err != nil {
		return err
	}
	if s.settings.overload, err = s.settings.overload.with(v.Options, s.config.Memory); err != nil {
		return err
	}
	q := s.newQuery(v.Query, f.objects)
	q.names, q.settings.Standing, q.settings.Env.Now = v.Names, true, v.Created
	if v.Site != "" {
		q.settings.Sites = &plan.Sites{Name: v.Site, Local: true}
	}
	if err := q.check(); err != nil {
		return err
	}
	if at := slices.IndexFunc(q.scans, func(s *plan.Scan) bool { return s.Live && !s.Standing }); at >= 0 {
		return sql.Errorf(v.Query, "a standing query cannot read the live source %s by itself", q.scans[at].Name).
			Hintf("declare it with CREATE STREAM name FROM ..., and read that stream")
	}
	for _, n := range q.planned.FileClocks() { // a wrong guess at a file's order could not be taken back
		n.Op.(*plan.Stamp).Clock = plan.EndClock
	}
	v.settings, v.objects = s.settings, q.planned.Objects
	v.sharing = plan.Sharing{Root: q.planned.Root, Text: sql.Format(v.Query), Settings: fmt.Sprint(s.settings.zone, " ", s.settings.reviseMemory)}
	if v.name, v.overload = cmp.Or(v.Name, v.sharing.Text), q.overload; v.adapt {
		v.sharing.Settings += " adapt"
	}
	if v.Operator == nil {
		q.live = true
		v.Operator = v.Out(q.result())
		for _, notice := range q.planned.Notices {
			s.config.Notice(notice)
		}
	}
	return nil
}

// build makes the operators of the views that have not ended.
func (f *Flow) build() (err error) {
	running := slices.DeleteFunc(slices.Clone(f.views), func(v *flowView) bool {
		v.accounts = nil
		return v.ended
	})
	plans, sinks := make([]plan.Sharing, len(running)), make([]op.Operator, len(running))
	for i, v := range running {
		if err := f.plan(v); err != nil {
			return err
		}
		plans[i], sinks[i] = v.sharing, v
	}
	j := f.session.newJob(f.ctx, f.reject)
	if j.graph, err = plan.ShareAll(plans, f.sourceName); err != nil {
		return err
	}
	j.env.Memory.Shares, j.bundled = [][]int{}, true
	j.assemble(sinks)
	for step, views := range j.graph.Serves() {
		made := j.made[step]
		if made.to > made.from && len(made.states) == 0 {
			return fmt.Errorf("\"%s\" cannot be part of a standing query, since its state cannot be saved", step.Node.Op)
		}
		if d := j.domains[step.Node.Flow.Domain]; d != nil {
			d.Room = int(running[views[0]].settings.reviseMemory)
		}
		for _, view := range views {
			for account := made.from; account < made.to; account++ {
				running[view].accounts = append(running[view].accounts, account)
			}
		}
	}
	for _, v := range running {
		slices.Sort(v.accounts)
		j.env.Memory.Shares = append(j.env.Memory.Shares, v.accounts)
	}
	queries := make([]*governed, len(running))
	for i, v := range running {
		queries[i] = &v.governed
	}
	j.govern(queries)
	f.job = j
	f.openInlets()
	return nil
}

// owner returns the object whose stored rows a source holds, or nil.
func (f *Flow) owner(source connect.Source) *plan.Object {
	if at := slices.IndexFunc(f.objects, func(o *plan.Object) bool { return o.Source == source }); at >= 0 {
		return f.objects[at]
	}
	return nil
}

func (f *Flow) sourceName(source connect.Source) string {
	if o := f.owner(source); o != nil {
		return o.Name.Name
	}
	if o := f.session.catalog.opening(source); o != nil {
		return fmt.Sprintf("%q %v", o.uri, o.options)
	}
	return source.Info().Name
}

// Streams returns the streams that the views read.
func (f *Flow) Streams() []*plan.Object { return f.read(true) }

// Tables returns the tables that the views read.
func (f *Flow) Tables() []*plan.Object { return f.read(false) }

// FollowsCube reports whether a view starts with the frames that a growing cube then has.
func (f *Flow) FollowsCube() bool {
	return slices.ContainsFunc(f.views, func(v *flowView) bool {
		return slices.ContainsFunc(v.objects, func(o *plan.Object) bool { return o.Cube != nil && o.Cube.Growing })
	})
}

func (f *Flow) read(live bool) []*plan.Object {
	return slices.DeleteFunc(slices.Clone(f.objects), func(o *plan.Object) bool {
		return o.Source == nil || isView(o.Kind) || o.Source.Info().Live != live ||
			!slices.ContainsFunc(f.views, func(v *flowView) bool { return slices.Contains(v.objects, o) })
	})
}

// Bytes returns the memory that a view's state takes, with all that it shares.
func (f *Flow) Bytes(view int) (bytes int64) {
	for _, at := range f.views[view].accounts {
		bytes += int64(f.job.env.Memory.Accounts()[at].Bytes())
	}
	return bytes
}

// Used returns the memory that the state of all the views takes.
func (f *Flow) Used() (bytes int64) {
	for _, account := range f.job.env.Memory.Accounts() {
		bytes += int64(account.Bytes())
	}
	return bytes
}
