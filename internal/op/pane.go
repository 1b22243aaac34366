package op

import (
	"math/bits"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/window"
)

// pane is the rows of a window that enter and leave it together. It exists only
// if it has any.
type pane struct {
	window.Pane
	seq    int64 // rises with each new pane, from 1
	sample int64 // the time of one of its rows
	// cells are where the window's content keeps them: one a row, or one a group.
	cells  []int32
	groups []int32 // of each cell, if they are summaries

	index   []int32 // open addressing by group: a position in cells, plus 1
	indexed int     // how many of the cells are in index
}

// paneBytes is about what a pane takes apart from its cells.
const paneBytes = 200

// run is the rows of a batch, up to end, that fall in one pane.
type run struct {
	pane *pane
	end  int
}

// content is what a window keeps of its rows: the rows themselves, or summaries.
// Panes enter in order and leave in the same order.
type content interface {
	// lane returns a way to put batches into panes that are not in the window.
	lane() contentLane
	enter(p *pane)
	leave(p *pane)
	// empty makes all the panes leave, given those that have not been dropped.
	empty(inside []*pane)
	// absorbs reports whether a pane may be dropped or folded once it has entered.
	// Panes then leave only by empty.
	absorbs() bool
	// fold adds the rows of p to into. Neither is in the window, unless it absorbs.
	fold(into, p *pane)
	drop(p *pane)
	// end sends the window's rows if the step is a refresh, and ends the step.
	end(step Step, inside []*pane) error
	// size returns the memory held, and the number of cells for which it has room.
	size() (bytes, cells int)
	// persist saves or loads the cells, given the panes that are in the window.
	persist(c *batch.Codec, inside []*pane)
}

type contentLane interface {
	prepare(b *batch.Batch)
	commit(runs []run) error
}

// paneStock makes panes, and reuses the storage of those that are gone.
type paneStock struct {
	spare []*pane
	seq   int64
	count int
}

func (s *paneStock) get(bounds window.Pane, sample int64) *pane {
	var p *pane
	if last := len(s.spare) - 1; last >= 0 {
		p, s.spare = s.spare[last], s.spare[:last]
	} else {
		p = &pane{}
	}
	s.seq++
	s.count++
	*p = pane{Pane: bounds, seq: s.seq, sample: sample, cells: p.cells[:0], groups: p.groups[:0]}
	return p
}

func (s *paneStock) put(p *pane) {
	if s.count--; len(s.spare) < 2*batch.Size && cap(p.cells) <= 64 {
		s.spare = append(s.spare, p)
	} else {
		p.cells, p.groups = nil, nil
	}
	p.To, p.index = p.From, nil // a paneCache may still point to it
}

// find returns the pane's cell for a group, or -1. Only rows that come out of
// order need it, so the index is built on demand.
func (p *pane) find(group int32) int32 {
	if 2*len(p.groups) >= len(p.index) {
		p.index, p.indexed = make([]int32, 4<<bits.Len(uint(len(p.groups)))), 0
	}
	for ; p.indexed < len(p.groups); p.indexed++ {
		p.index[p.probe(p.groups[p.indexed])] = int32(p.indexed + 1)
	}
	if at := p.index[p.probe(group)]; at > 0 {
		return p.cells[at-1]
	}
	return -1
}

func (p *pane) probe(group int32) int {
	mask := len(p.index) - 1
	at := int(uint64(group)*0x9e3779b97f4a7c15>>33) & mask
	for p.index[at] != 0 && p.groups[p.index[at]-1] != group {
		at = (at + 1) & mask
	}
	return at
}
