package site

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
	"github.com/riffledb/riffle/internal/op"
)

// A holder answers the questions of rounds, in a site or in a miner. It keeps the blocks that
// it has read, indexed for mining, until they leave the window.
type holder struct {
	*reader
	workers batch.Workers
	memory  int64 // the most to hold, or 0

	mu    sync.Mutex
	state agg.Spread
	slots int
	free  []int32
	held  map[int64]*held // by the block's ID
}

// held is one block in memory: the keys of its groups, and the slot of each.
type held struct {
	leave int64
	keys  []*batch.Vector
	slots []int32
}

func newHolder(r *reader, workers batch.Workers, memory int64) *holder {
	h := &holder{reader: r, workers: workers, memory: memory, held: map[int64]*held{}}
	if r.rounds >= 0 {
		h.state = r.Calls[r.rounds].Local.New().(agg.Spread)
	}
	return h
}

// take returns n empty slots.
func (h *holder) take(n int) []int32 {
	for ; len(h.free) < n; h.slots++ {
		h.free = append(h.free, int32(h.slots))
	}
	h.state.Grow(h.slots)
	slots := slices.Clone(h.free[len(h.free)-n:])
	h.free = h.free[:len(h.free)-n]
	return slots
}

func (h *holder) release(slots []int32) {
	h.state.Clear(slots)
	h.free = append(h.free, slots...)
}

// forget lets go of the blocks that are in no window from this end on.
func (h *holder) forget(end int64) {
	for id, b := range h.held {
		if b.leave <= end {
			h.release(b.slots)
			delete(h.held, id)
		}
	}
}

// warm takes in the rows of a new block, so that they need not be read back.
func (h *holder) warm(b *block, rows *batch.Batch, clock int64) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.forget(clock); b.Leave <= clock {
		return nil
	}
	return h.hold(b, rows)
}

func (h *holder) hold(b *block, rows *batch.Batch) error {
	defer h.meter.work(time.Now())
	keys := batch.NewKeys(h.keyTypes)
	slots := number(keys, pick(rows, h.Keys), rows.Len)
	one := &held{leave: b.Leave, keys: keys.Cols, slots: h.take(keys.Len())}
	for i, group := range slots {
		slots[i] = one.slots[group]
	}
	err := addRows(h.state, h.Calls[h.rounds], rows, slots)
	if size := int64(h.state.Bytes()); err == nil && h.memory > 0 && size > h.memory {
		err = fmt.Errorf("the rows of the window take %s to mine, which is over the memory limit; shorten the window, or add miners", op.Size(size))
	}
	if err != nil {
		h.release(one.slots)
		return err
	}
	h.held[b.ID] = one
	return nil
}

// answerRows answers a sheet about the rows of some blocks of the window that has this end.
func (h *holder) answerRows(ctx context.Context, end int64, blocks []*block, s sheet) ([]*mine.Answer, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.forget(end)
	parts := make([]*held, len(blocks))
	for i, b := range blocks {
		if h.held[b.ID] == nil {
			rows, err := h.rowsOf(ctx, b)
			if err == nil {
				err = h.hold(b, rows)
			}
			if err != nil {
				return nil, err
			}
		}
		parts[i] = h.held[b.ID]
	}
	return h.answer(ctx, parts, s)
}

// answerSummary answers a sheet from the states in the summary of a window, which has a name.
func (h *holder) answerSummary(ctx context.Context, name int64, summary *batch.Batch, s sheet) ([]*mine.Answer, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held[name] == nil {
		h.forget(0)
		one := &held{keys: summary.Cols[:len(h.Keys)], slots: h.take(summary.Len)}
		for i, slot := range one.slots {
			d := batch.Decoder{Buf: summary.Cols[len(h.Keys)+h.rounds].Text(i)}
			if h.state.Decode(&d, slot); d.Err != nil {
				h.release(one.slots)
				return nil, d.Err
			}
		}
		h.held[name] = one
	}
	return h.answer(ctx, []*held{h.held[name]}, s)
}

func (h *holder) answer(ctx context.Context, parts []*held, s sheet) (answers []*mine.Answer, err error) {
	defer h.meter.work(time.Now())
	asked := batch.NewKeys(h.groupTypes())
	ids := number(asked, s.groups.Cols, s.groups.Len)
	members := make([][]int32, asked.Cap())
	for _, set := range slices.Compact(slices.Sorted(slices.Values(s.groups.Cols[len(h.Keys)].Ints))) {
		for _, part := range parts {
			groups := h.inSet(part.keys, len(part.slots), int(set-1))
			for i, id := range asked.Find(nil, groups, batch.Hash(nil, groups, len(part.slots))) {
				if id >= 0 {
					members[id] = append(members[id], part.slots[i])
				}
			}
		}
	}
	answers = make([]*mine.Answer, len(ids))
	for i, id := range ids {
		if answers[i], err = h.answerOne(ctx, members[id], s.questions[i]); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

func (h *holder) answerOne(ctx context.Context, slots []int32, q *mine.Question) (*mine.Answer, error) {
	if len(slots) != 1 {
		whole := h.take(1)
		defer h.release(whole)
		h.state.Merge(slices.Repeat(whole, len(slots)), slots)
		slots = whole
	}
	return h.state.Answer(ctx, slots[0], q, h.workers)
}
