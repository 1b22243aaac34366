package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// ErrStalePlan says that a checkpoint lacks some state that a view needs: the view was
// not among those saved, or is now planned in another way. It must start afresh.
var ErrStalePlan = errors.New("the checkpoint was made for another plan")

// stateVersion starts every section's name. A release that cannot read what all
// operators share raises it, and older checkpoints are then stale.
const stateVersion = "1/"

// versionOf is stateVersion for one kind of operator, so that only the views that have one go stale.
func versionOf(op plan.Op) string {
	switch op := op.(type) {
	case *plan.Reorder:
		return "@2"
	case *plan.Join:
		if op.Method == plan.Sweep {
			return "@2"
		}
	}
	return ""
}

// section is state that is stored under one name.
type section struct {
	name  string
	what  string // for messages
	parts []batch.Persister
}

func (s *section) persist(c *batch.Codec) (err error) {
	defer Rescue(&err)
	for _, part := range s.parts {
		if c.Err() == nil {
			part.Persist(c)
		}
	}
	return c.Close()
}

// sections returns the state of the flow's operators. Sections of one name are equal.
func (f *Flow) sections() (all []*section) {
	for _, step := range f.job.graph.Steps {
		what := step.Node.Op.String()
		whole := &section{name: step.Name + versionOf(step.Node.Op), what: what}
		for _, state := range f.job.made[step].states {
			if state.Column < 0 {
				whole.parts = append(whole.parts, state)
			} else {
				all = append(all, single(step.Name+"/"+step.Columns[state.Column], what, state))
			}
		}
		if len(whole.parts) > 0 {
			all = append(all, whole)
		}
	}
	for planned, d := range f.job.domains {
		all = append(all, single(f.job.graph.Domains[planned], "The schedule of the windows", d))
	}
	for name, inlets := range f.inlets {
		if inlets[0].live {
			all = append(all, single("stream/"+name, "The stream "+name, inlets[0]))
		}
	}
	return all
}

// endings returns the sections that say which views have ended.
func (f *Flow) endings() (all []*section) {
	for _, v := range f.views {
		all = append(all, single(fmt.Sprintf("view/%x", xxh3.HashString128(v.sharing.Settings+v.sharing.Text).Bytes()), "The view", v))
	}
	return all
}

func single(name, what string, state batch.Persister) *section {
	return &section{name, what, []batch.Persister{state}}
}

func (v *flowView) Persist(c *batch.Codec) { c.Bool(&v.ended) }

func (in *inlet) Persist(c *batch.Codec) { c.Bool(&in.closed) }

// Save writes all the state, one section after another.
func (f *Flow) Save(open func(section string) io.Writer) (err error) {
	defer Rescue(&err)
	if err := f.Start(); err != nil {
		return err
	}
	if err := f.refreshTables(); err != nil {
		return err
	}
	for _, b := range f.job.bundles {
		b.Flush()
	}
	all := slices.Concat(f.sections(), f.endings(), f.job.governor.sections())
	slices.SortStableFunc(all, func(a, b *section) int { return strings.Compare(a.name, b.name) })
	for _, s := range slices.CompactFunc(all, func(a, b *section) bool { return a.name == b.name }) {
		if err := s.persist(batch.Saving(open(stateVersion + s.name))); err != nil {
			return fmt.Errorf("saving the state of \"%s\": %w", s.what, err)
		}
	}
	return nil
}

// Load reads what a flow of these views, and perhaps of others too, has saved. It comes
// before any rows, and no table or file is then read. open returns nil for a section
// that is absent; several sections are read at once.
func (f *Flow) Load(open func(section string) io.Reader) (err error) {
	defer Rescue(&err)
	f.started = true
	if err := f.load(f.endings(), open); err != nil {
		return err
	}
	// What served only the views that have ended may have stopped in the middle of a step.
	if slices.ContainsFunc(f.views, func(v *flowView) bool { return v.ended }) {
		if err := f.build(); err != nil {
			return err
		}
	}
	if err := f.load(f.sections(), open); err != nil {
		return err
	}
	if err := f.loadLevel(open); err != nil {
		return err
	}
	return f.job.checkMemory()
}

func (f *Flow) load(all []*section, open func(section string) io.Reader) error {
	readers, errs := make([]io.Reader, len(all)), make([]error, len(all))
	for i, s := range all {
		if readers[i] = open(stateVersion + s.name); readers[i] == nil {
			return fmt.Errorf("%w: it has no state for \"%s\"", ErrStalePlan, s.what)
		}
	}
	var taken atomic.Int32
	f.job.env.Workers.Run(func(int) {
		for i := int(taken.Add(1)) - 1; i < len(all); i = int(taken.Add(1)) - 1 {
			if err := all[i].persist(batch.Loading(readers[i])); err != nil {
				errs[i] = fmt.Errorf("loading the state of \"%s\": %w", all[i].what, err)
			}
			readers[i] = nil
		}
	})
	return cmp.Or(errs...)
}
