package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// deadEnds is a hash set of the failures of all keys that hold only for certain words of a
// recall. It only saves work, so it drops what is unlikely to be asked for again.
type deadEnds struct {
	width        int     // of an entry: its head and then the words
	cells, spare []int64 // a power of two of entries; one whose era is 0 is free
	used         int
	coming       int   // the size of a table that is about to be made
	eras         int64 // how many have been given out
}

// deadEnd is the head of an entry. An era is one series, between wipes of its marks.
type deadEnd struct {
	era        int64
	at         int
	state, key int32
	lastUse    int // the last start that can come to it
}

const deadHead = 5

// find returns the entry for a failure, or the free one where it belongs.
func (d *deadEnds) find(era int64, at int, state int32, words []int64) []int64 {
	mix := func(h uint64, x int64) uint64 {
		h = (h ^ uint64(x)) * 0x9e3779b97f4a7c15
		return h ^ h>>32
	}
	h := mix(mix(mix(0, era), int64(at)), int64(state))
	for _, word := range words {
		h = mix(h, word)
	}
	for mask := uint64(len(d.cells)/d.width - 1); ; h++ {
		e := d.cells[int(h&mask)*d.width:][:d.width]
		if e[0] == 0 || e[0] == era && e[1] == int64(at) && e[2] == int64(state) && slices.Equal(e[deadHead:], words) {
			return e
		}
	}
}

func (d *deadEnds) has(era int64, at int, state int32, words []int64) bool {
	return d.find(era, at, state, words)[0] != 0
}

// add adds a failure that is not there. afford may refuse the memory that bytes then reports.
func (d *deadEnds) add(attempts []attempt, head deadEnd, words []int64, afford func() bool) {
	if 2*d.used*d.width >= len(d.cells) && !d.rebuild(attempts, afford) {
		return
	}
	e := d.find(head.era, head.at, head.state, words)
	e[0], e[1], e[2], e[3], e[4] = head.era, int64(head.at), int64(head.state), int64(head.key), int64(head.lastUse)
	copy(e[deadHead:], words)
	d.used++
}

// rebuild keeps the entries that can still be of use, in a table that is at most a quarter full.
// The old table and the new are both there for a while, so it asks before it makes a larger one.
func (d *deadEnds) rebuild(attempts []attempt, afford func() bool) bool {
	useful := func(e []int64) bool {
		x := &attempts[e[3]]
		return e[0] != 0 && e[0] == x.era && e[4] >= int64(x.start)
	}
	old, kept, size := d.cells, 0, 256
	for e := range slices.Chunk(old, d.width) {
		if useful(e) {
			kept++
		}
	}
	for size < 4*kept {
		size *= 2
	}
	if size *= d.width; size > cap(d.spare) {
		d.spare, d.coming = nil, size
		defer func() { d.coming = 0 }()
		if !afford() {
			return false
		}
	}
	if d.cells, d.spare, d.used = batch.Extend(d.spare[:0], size), nil, kept; size <= len(old) {
		d.spare = old
	}
	for e := range slices.Chunk(old, d.width) {
		if useful(e) {
			copy(d.find(e[0], int(e[1]), int32(e[2]), e[deadHead:]), e)
		}
	}
	return true
}

func (d *deadEnds) bytes() int { return 8 * (cap(d.cells) + cap(d.spare) + d.coming) }
