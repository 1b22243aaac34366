package engine

import (
	"errors"
	"io"

	"github.com/riffledb/riffle/internal/batch"
)

// Persist saves or loads how far the summaries were coarsened for want of memory.
func (k *knob) Persist(c *batch.Codec) { c.Int(&k.room.Level) }

func (k *knob) section() *section {
	return single("level/"+k.step, "The accuracy of the summaries", k)
}

// sections returns what a checkpoint keeps of a governor, which may be nil. Rates
// follow the lag and the budgets, and are chosen anew.
func (g *governor) sections() (all []*section) {
	if g == nil {
		return nil
	}
	for _, k := range g.knobs {
		all = append(all, k.section())
	}
	return all
}

// loadLevel makes the summaries that were loaded go on as coarse as they were. Those
// that could not be coarsened then have no section.
func (f *Flow) loadLevel(open func(section string) io.Reader) error {
	g := f.job.governor
	if g == nil || g.room == 0 {
		return nil
	}
	g.tuning = &Tuning{levels: map[string]int{}}
	for _, k := range g.knobs {
		if err := f.load([]*section{k.section()}, open); err != nil && !errors.Is(err, ErrStalePlan) {
			return err
		}
		k.room.Level = min(max(k.room.Level, 0), k.room.Most)
		g.tuning.levels[k.step] = k.room.Level
	}
	g.apply(g.tuning)
	return nil
}
