package mine

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// A family is a set of items, the base, joined with every subset of its perfect
// extensions, the options. The same transactions hold all of these sets.
type family struct {
	members       []member // sorted, so that no set needs sorting
	size, options int      // how many members are of the base, and are not
	count         uint32
}

// A member is twice an item's label, plus optional if it is an option.
type member = int64

const optional = 1

// A family that passes either limit is taken apart by the search, which can be
// stopped and shared, until its pieces do not.
const (
	familyOptions = 8
	familyItems   = batchItems / 4
)

// begin makes f its parent with one more item in the base.
func (f *family) begin(parent *family, item Label, count uint32) {
	f.size, f.options, f.count = parent.size+1, parent.options, count
	f.insert(parent.members, 2*item)
}

// insert sets the members to those of a sorted list, which may be themselves,
// and one more.
func (f *family) insert(from []member, x member) {
	n := len(from)
	if cap(f.members) <= n+membersAtOnce {
		f.members = make([]member, 2*n+2*membersAtOnce)
	}
	f.members = f.members[:n+1]
	to := f.members
	for k, m := range from {
		to[k], x = min(m, x), max(m, x)
	}
	to[n] = x
}

// addOptions adds some items as options, and may sort them.
func (f *family) addOptions(items []Label) {
	f.options += len(items)
	if len(items) <= familyOptions {
		for _, item := range items {
			f.insert(f.members, 2*item+optional)
		}
		return
	}
	slices.Sort(items)
	old := len(f.members)
	f.members = batch.Reserve(f.members, len(items)+membersAtOnce)[:old+len(items)]
	for k, item := range slices.Backward(items) {
		for ; old > 0 && f.members[old-1] > 2*item; old-- {
			f.members[old+k] = f.members[old-1]
		}
		f.members[old+k] = 2*item + optional
	}
}

// report emits the wanted sets of a level's family.
func (w *worker) report(depth int) {
	f := &w.levels[depth].family
	switch most := f.size + f.options; {
	case most < w.minSize:
	case w.top > 0 && w.table == nil:
		w.set = w.set[:0]
		w.rankFamily(f, 0, f.size, w.top)
	case f.options == 0 || f.size == w.maxSize:
		w.output(f, 1, f.size)
	case f.size >= w.minSize && most <= w.maxSize && f.options <= familyOptions && most<<f.options <= familyItems:
		w.output(f, 1<<f.options, (f.size+most)<<f.options/2)
	default:
		w.level(depth+1).takeApart(f, most == w.minSize)
		w.visit(depth + 1)
	}
}

// takeApart makes l a level with the base of f, whose candidates are f's options.
// If only the whole family is large enough, they join the base instead.
func (l *level) takeApart(f *family, whole bool) {
	l.members, l.items = slices.Grow(l.members[:0], len(f.members)+membersAtOnce), l.items[:0]
	for _, m := range f.members {
		if m&optional == 0 || whole {
			l.members = append(l.members, m&^optional)
		} else {
			l.items = append(l.items, m/2)
		}
	}
	l.size, l.options, l.count, l.width = len(l.members), 0, f.count, 0
}
