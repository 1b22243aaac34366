package cube

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/window"
)

// Frame is the summaries of the rows in [From, To). A cell may be in several of its
// parts, which are in the order in which their rows are to be merged.
type Frame struct {
	From, To int64
	Parts    []*Part
}

// Tally says what a cube has taken in.
type Tally struct {
	Rows int64
	// First and Newest are the least and the greatest time of a row. Clock is the
	// greatest that is believed, by which frames age. Without one they are Never or Dawn.
	First, Newest, Clock int64
	// Arrival is when the last row arrived.
	Arrival int64
}

// noRows returns the tally of an empty cube.
func noRows() Tally { return Tally{First: window.Never, Newest: window.Dawn, Clock: window.Dawn} }

// Plus returns the tally of the rows of both.
func (t Tally) Plus(u Tally) Tally {
	return Tally{t.Rows + u.Rows, min(t.First, u.First), max(t.Newest, u.Newest), max(t.Clock, u.Clock), max(t.Arrival, u.Arrival)}
}

// Frames is a cube at one moment. It never changes, so it is read without a lock.
type Frames struct {
	Tally
	Tilt *Tilt
	Cuts *Cuts
	List []Frame // those that have rows, in order
}

// Empty returns a cube with no rows.
func Empty(tilt *Tilt) *Frames {
	return &Frames{Tally: noRows(), Tilt: tilt, Cuts: tilt.At(window.Dawn)}
}

// Merge returns, for each list of parts, one part with every cuboid of their rows in order.
type Merge func(lists [][]*Part) ([]*Part, error)

// Add returns the cube with more rows, and aged by the tally's clock. Each of added has
// the From of a frame of some moment since f's, and one part with the finest cuboid only.
func (f *Frames) Add(tally Tally, added []Frame, merge Merge) (*Frames, error) {
	next := &Frames{Tally: tally, Tilt: f.Tilt, Cuts: f.Tilt.At(tally.Clock)}
	old, added := f.List, slices.SortedFunc(slices.Values(added), func(a, b Frame) int { return cmp.Compare(a.From, b.From) })
	var lists [][]*Part
	var waiting []int // the frame of each list
	for len(old)+len(added) > 0 {
		var frame Frame
		frame.From, frame.To = next.Cuts.Frame(min(firstFrom(old), firstFrom(added)))
		var kept, fresh []*Part
		// A frame that has just been closed, or made of finer ones, is unlikely to change soon.
		settle := frame.To <= tally.Clock && frame.To > f.Clock
		for ; firstFrom(old) < frame.To; old = old[1:] {
			kept, settle = append(kept, old[0].Parts...), settle || old[0].From != frame.From || old[0].To != frame.To
		}
		for ; firstFrom(added) < frame.To; added = added[1:] {
			fresh = append(fresh, added[0].Parts...)
		}
		if frame.To <= next.Cuts.Horizon() {
			continue
		}
		stay := 0
		if !settle {
			stay = undisturbed(kept, fresh)
		}
		frame.Parts = kept
		if len(fresh) > 0 || len(kept)-stay > 1 {
			lists, waiting = append(lists, slices.Concat(kept[stay:], fresh)), append(waiting, len(next.List))
			frame.Parts = kept[:stay:stay]
		}
		next.List = append(next.List, frame)
	}
	merged, err := merge(lists)
	if err != nil {
		return nil, err
	}
	for i, at := range waiting {
		next.List[at].Parts = append(next.List[at].Parts, merged[i])
	}
	return next, nil
}

func firstFrom(frames []Frame) int64 {
	if len(frames) == 0 {
		return window.Never
	}
	return frames[0].From
}

// undisturbed returns how many of a frame's parts are too large to merge with the
// later ones. Sizes then fall by half at least, so a frame has few parts, and a few
// late rows do not make a year be written again.
func undisturbed(kept, fresh []*Part) int {
	var size int64
	for _, p := range fresh {
		size += p.size
	}
	n := len(kept)
	for ; n > 0 && kept[n-1].size <= 2*size; n-- {
		size += kept[n-1].size
	}
	return n
}

// Within returns the frames that overlap [from, to).
func (f *Frames) Within(from, to int64) []Frame {
	list := f.List
	for len(list) > 0 && list[0].To <= from {
		list = list[1:]
	}
	for len(list) > 0 && list[len(list)-1].From >= to {
		list = list[:len(list)-1]
	}
	return list
}

// Covered returns the period from the first grain that is kept to the last that has rows.
// There must be some.
func (f *Frames) Covered() (from, to int64) {
	from, _ = f.Tilt.frame(0, f.First)
	_, to = f.Tilt.frame(0, f.Newest)
	return max(from, f.Cuts.Horizon()), to
}

// Now returns the end of the grain that the clock is in, which "the last hour" ends
// with. There must be some rows.
func (f *Frames) Now() int64 {
	at := f.Clock
	if at == window.Dawn {
		at = f.Newest
	}
	_, to := f.Tilt.frame(0, at)
	return to
}

// Bytes returns the size of the frames that are in memory, and of those on disk.
func (f *Frames) Bytes() (hot, cold int64) {
	for _, frame := range f.List {
		inMemory, onDisk := frame.Bytes()
		hot, cold = hot+inMemory, cold+onDisk
	}
	return hot, cold
}

// Bytes is Frames.Bytes for one frame.
func (f Frame) Bytes() (hot, cold int64) {
	for _, p := range f.Parts {
		if h := p.home.Load(); h.archive == nil {
			hot += p.size
		} else {
			cold += h.bytes
		}
	}
	return hot, cold
}
