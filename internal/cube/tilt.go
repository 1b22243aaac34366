// Package cube keeps history in bounded space. Time is cut into frames that grow
// coarser with age (a tilted time frame), and each frame holds the summaries of its
// rows at every cuboid of a path. It knows the summaries only as columns of bytes:
// whoever adds rows also merges them.
package cube

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/window"
)

// Kind says how frames grow with age.
type Kind string

// The kinds of tilt.
const (
	// Natural frames are units of the calendar.
	Natural Kind = "natural"
	// Logarithmic frames double from level to level, and each level has its number of them.
	Logarithmic Kind = "logarithmic"
	// Pyramidal frames lie between snapshots. The snapshot after grain t has order i if
	// 2^i is the greatest power of two that divides t, and each order keeps its newest few.
	Pyramidal Kind = "pyramidal"
)

// Tilt is a rule for cutting the past into frames.
type Tilt struct {
	Kind   Kind
	levels []level // finest first
}

// level is the frames of one size. It reaches back keep of unit, or for ever if keep is 0.
type level struct {
	grid, unit window.Grid
	keep       int64
	name       string // of unit, if that is on the calendar
}

const (
	defaultKeep = 8
	maxKeep     = 1_000_000
	year        = 366 * batch.Day
	// The frames of a doubling level stop growing before they reach this far back.
	furthest = 20_000 * year
)

// nominal returns about how long a length is.
func nominal(l window.Length) int64 { return l.Units + (l.Days+31*l.Months)*batch.Day }

func calendar(zone *time.Location) []level {
	unit := func(name string, l window.Length, keep int64) level {
		grid := window.Grid{Length: l, Zone: zone}
		return level{grid, grid, keep, name}
	}
	return []level{
		unit("second", window.Length{Units: batch.Second}, 120), unit("minute", window.Length{Units: batch.Minute}, 120),
		unit("hour", window.Length{Units: batch.Hour}, 48), unit("day", window.Length{Days: 1}, 62),
		unit("month", window.Length{Months: 1}, 24), unit("year", window.Length{Months: 12}, 0),
	}
}

// ErrGrain says that a grain is out of range.
var ErrGrain = errors.New("grain must be from 1 second to 1 year")

// NewTilt returns a tilt whose finest frames are the grain. keep is empty for the
// default, or a number of frames for each level. For natural tilt it may instead list
// how far some of the units reach back, as in "400 days, 10 years".
func NewTilt(kind Kind, grain window.Grid, keep string) (*Tilt, error) {
	if size := nominal(grain.Length); size < batch.Second || size > 372*batch.Day {
		return nil, ErrGrain
	}
	t := &Tilt{Kind: kind}
	frames, err := strconv.ParseInt(strings.TrimSpace(keep), 10, 64)
	counted := err == nil
	switch {
	case counted && (frames < 1 || frames > maxKeep):
		return nil, fmt.Errorf("keep must be from 1 to %d frames a level", maxKeep)
	case kind == Natural:
		t.levels = naturalLevels(grain)
		if !counted {
			return t, t.reach(keep)
		}
		for i := range t.levels[:len(t.levels)-1] {
			t.levels[i].unit, t.levels[i].keep = t.levels[i].grid, frames
		}
		return t, nil
	case keep == "":
		frames = defaultKeep
	case !counted:
		return nil, fmt.Errorf("with %s tilt, keep is a number of frames a level, such as 16", kind)
	}
	for g := grain; nominal(g.Length) < furthest/(4*frames); g.Units, g.Days, g.Months = 2*g.Units, 2*g.Days, 2*g.Months {
		t.levels = append(t.levels, level{grid: g, unit: g, keep: frames})
	}
	if len(t.levels) == 0 {
		t.levels = []level{{grid: grain}}
	}
	t.levels[len(t.levels)-1].keep = 0
	return t, nil
}

// naturalLevels puts the grain in place of the longest unit that is no longer.
func naturalLevels(grain window.Grid) []level {
	levels := calendar(grain.Zone)
	for len(levels) > 1 && nominal(levels[1].grid.Length) <= nominal(grain.Length) {
		levels = levels[1:]
	}
	levels[0].grid = grain
	return levels
}

// reach applies a list such as "400 days, 10 years".
func (t *Tilt) reach(list string) error {
	var names []string
	for _, l := range t.levels {
		names = append(names, l.name+"s")
	}
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " ")))
	for pair := range slices.Chunk(words, 2) {
		n, err := strconv.ParseInt(pair[0], 10, 64)
		at := slices.Index(names, strings.TrimSuffix(pair[len(pair)-1], "s")+"s")
		if err != nil || at < 0 || n < 1 || n > min(maxKeep, furthest/nominal(t.levels[at].unit.Length)) {
			return fmt.Errorf("keep is a number of frames a level, or how far units reach back, as in '2 %s'; with this grain the units are %s",
				names[len(names)-1], strings.Join(names, ", "))
		}
		t.levels[at].keep = n
	}
	return nil
}

// Grain returns the grid of the finest frames.
func (t *Tilt) Grain() window.Grid { return t.levels[0].grid }

// frame returns the frame of a level that holds a time. It is cut wherever a coarser
// one is, so frames nest even where the units do not, as hours and days in India.
func (t *Tilt) frame(level int, at int64) (from, to int64) {
	from, to = window.Dawn, window.Never
	for _, l := range t.levels[level:] {
		i := l.grid.Index(at)
		if from, to = max(from, l.grid.Point(i)), min(to, l.grid.Point(i+1)); t.Kind != Natural {
			break
		}
	}
	return from, to
}
