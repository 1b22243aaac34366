package cube

import (
	"slices"

	"github.com/riffledb/riffle/internal/window"
)

// Cuts is the frames of a tilt at one moment. They cover all time, and each is a
// union of frames of any earlier moment.
type Cuts struct {
	tilt   *Tilt
	starts []int64 // by level: where its frames begin, which falls
}

// At returns the frames when the newest row is at clock, which is Dawn if there is none.
func (t *Tilt) At(clock int64) *Cuts {
	c := &Cuts{t, slices.Repeat([]int64{window.Dawn}, len(t.levels))}
	if clock == window.Dawn {
		return c
	}
	start := t.Grain().Next(clock)
	for i, l := range t.levels {
		now := l.unit.Index(clock)
		switch {
		case l.keep == 0:
			return c
		case t.Kind == Logarithmic:
			start = l.unit.Point(l.unit.Index(start) - l.keep)
		case t.Kind == Pyramidal: // the newest snapshot of this order is the last odd point
			start = l.unit.Point((now - 1) | 1 - 2*l.keep + 1)
		default:
			start = min(start, l.unit.Point(now-l.keep))
		}
		start, _ = t.frame(min(i+1, len(t.levels)-1), start)
		c.starts[i] = start
	}
	return c
}

func (c *Cuts) level(at int64) int {
	level := 0
	for level < len(c.starts)-1 && at < c.starts[level] {
		level++
	}
	return level
}

// Frame implements window.Frames.
func (c *Cuts) Frame(at int64) (from, to int64) { return c.tilt.frame(c.level(at), at) }

// Horizon returns the time before which nothing is kept, or Dawn.
func (c *Cuts) Horizon() int64 { return c.starts[len(c.starts)-1] }

// Equal reports whether two cut time in the same places.
func (c *Cuts) Equal(other *Cuts) bool {
	return slices.Equal(c.starts, other.starts) && slices.EqualFunc(c.tilt.levels, other.tilt.levels, func(a, b level) bool {
		return a.grid.Length == b.grid.Length && a.grid.Zone.String() == b.grid.Zone.String()
	})
}

// parent returns the start of the frame that the one at a time will next become part of.
func (c *Cuts) parent(at int64) (level int, from int64) {
	level = min(c.level(at)+1, len(c.starts)-1)
	from, _ = c.tilt.frame(level, at)
	return level, from
}
