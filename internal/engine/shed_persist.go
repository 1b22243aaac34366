package engine

import (
	"errors"
	"io"

	"github.com/riffledb/riffle/internal/batch"
)

// savedLevel is how far some summaries were coarsened for want of memory.
type savedLevel struct{ level int }

func (s *savedLevel) Persist(c *batch.Codec) { c.Int(&s.level) }

func (k *knob) section(s *savedLevel) *section {
	return single("level/"+k.step, "The accuracy of the summaries", s)
}

// sections returns what a checkpoint keeps of a governor, which may be nil. Rates
// follow the lag and the budgets, and are chosen anew.
func (g *governor) sections() (all []*section) {
	if g == nil {
		return nil
	}
	for _, k := range g.knobs {
		all = append(all, k.section(&savedLevel{g.room.Level}))
	}
	return all
}

// loadLevel makes the summaries that were loaded go on as coarse as they were. Those
// that could not be coarsened then have no section.
func (f *Flow) loadLevel(open func(section string) io.Reader) error {
	g := f.job.governor
	if g == nil || g.room.Limit == 0 {
		return nil
	}
	for _, k := range g.knobs {
		var saved savedLevel
		if err := f.load([]*section{k.section(&saved)}, open); err != nil && !errors.Is(err, ErrStalePlan) {
			return err
		}
		g.room.Level = min(max(g.room.Level, saved.level), g.room.Most)
	}
	g.tuning = &Tuning{levels: map[string]int{}}
	for _, k := range g.knobs {
		g.tuning.levels[k.step] = g.room.Level
	}
	g.apply(g.tuning)
	return nil
}
