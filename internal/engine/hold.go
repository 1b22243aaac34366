package engine

import (
	"context"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/op"
)

// hold keeps back a result: until its turn in the script comes, and so that its
// query can start again unseen.
type hold struct {
	session *Session
	out     Output
	result  Result
	notices []string
	discard bool
	// review is called as the result grows while it is held, and when it ends.
	review func() error

	batches   []*batch.Batch
	bytes     int // of all but the last batch
	ended     bool
	abandoned bool // the result is to come from another pass

	sink     Sink
	released atomic.Bool // sink is set
}

func (h *hold) notify() {
	for _, notice := range h.notices {
		h.session.config.Notice(notice)
	}
	h.notices = nil
}

// release sends what is held, and lets everything through from now on.
func (h *hold) release() (err error) {
	if h.released.Load() {
		return nil
	}
	h.notify()
	if h.sink, err = h.out(h.result); err != nil {
		return err
	}
	h.released.Store(true)
	env := h.session.newEnv(context.Background(), nil)
	err = op.NewOutlet(env, h.sink).SendEach(len(h.batches), func(_, i int) (*batch.Batch, error) {
		h.session.progress.rowsOut.Add(int64(h.batches[i].Len))
		return h.batches[i], nil
	})
	if h.batches, h.bytes = nil, 0; err != nil || !h.ended {
		return err
	}
	return h.sink.End(op.Step{Refresh: true, Last: true})
}

func (h *hold) keep(b *batch.Batch) error {
	switch last := len(h.batches) - 1; {
	case h.discard || h.abandoned || b.Len == 0:
		return nil
	case last >= 0 && h.batches[last].Len < batch.Size/2:
		h.batches[last].Append(b)
	default:
		h.bytes, h.batches = h.size(), append(h.batches, b.Clone())
	}
	return h.review()
}

func (h *hold) size() int {
	if len(h.batches) == 0 {
		return 0
	}
	return h.bytes + h.batches[len(h.batches)-1].Bytes()
}

func (h *hold) flush() error {
	if !h.released.Load() {
		return nil
	}
	return h.sink.Flush()
}

func (h *hold) Lane() op.Lane { return &holdLane{hold: h} }

func (h *hold) End(step op.Step) error {
	if h.abandoned || h.ended {
		if h.abandoned {
			h.batches, h.bytes = nil, 0
		}
		return op.ErrEnough
	}
	if h.released.Load() {
		if err := h.sink.End(step); err != nil || !step.Last {
			return err
		}
	}
	h.ended = step.Last
	return h.review()
}

type holdLane struct {
	*hold
	next    op.Lane
	b       *batch.Batch
	through bool // next has the batch
}

func (l *holdLane) Prepare(b *batch.Batch) error {
	if l.b, l.through = b, l.released.Load(); !l.through {
		return nil
	}
	if l.next == nil {
		l.next = l.sink.Lane()
	}
	return l.next.Prepare(b)
}

func (l *holdLane) Commit() error {
	if !l.released.Load() {
		return l.keep(l.b)
	}
	if !l.through {
		if err := l.Prepare(l.b); err != nil {
			return err
		}
	}
	l.session.progress.rowsOut.Add(int64(l.b.Len))
	return l.next.Commit()
}
