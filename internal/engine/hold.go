package engine

import (
	"bytes"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
)

// hold keeps back the first results of a query on files, so that it can start
// again unseen if a guess about them turns out wrong.
type hold struct {
	session *Session
	env     *op.Env
	open    func() (Sink, error)
	// confirm is called before results are let go while input remains.
	confirm func() error

	batches []*batch.Batch
	rejects []connect.Reject
	bytes   int // of all but the last batch

	sink     Sink
	released atomic.Bool // sink is set
}

// holdBytes is how much is kept back at most.
const holdBytes = 16 << 20

// release sends what is held, and lets everything through from now on.
func (h *hold) release() (err error) {
	if h.released.Load() {
		return nil
	}
	if h.sink, err = h.open(); err != nil {
		return err
	}
	h.released.Store(true)
	for _, r := range h.rejects {
		h.reject(r)
	}
	err = op.NewOutlet(h.env, h.sink).SendEach(len(h.batches), func(_, i int) (*batch.Batch, error) {
		h.session.progress.rowsOut.Add(int64(h.batches[i].Len))
		return h.batches[i], nil
	})
	h.batches, h.rejects = nil, nil
	return err
}

func (h *hold) reject(r connect.Reject) {
	if h.released.Load() {
		h.session.progress.rejected.Add(1)
		h.session.config.Reject(r)
		return
	}
	r.Record = bytes.Clone(r.Record)
	h.rejects, h.bytes = append(h.rejects, r), h.bytes+len(r.Record)+256
}

func (h *hold) keep(b *batch.Batch) error {
	last := len(h.batches) - 1
	if last >= 0 && h.batches[last].Len < batch.Size/2 {
		h.batches[last].Append(b)
		return h.checkSize()
	}
	if last >= 0 {
		h.bytes += h.batches[last].Bytes()
	}
	h.batches = append(h.batches, b.Clone())
	return h.checkSize()
}

func (h *hold) checkSize() error {
	size := h.bytes
	if last := len(h.batches) - 1; last >= 0 {
		size += h.batches[last].Bytes()
	}
	if size < holdBytes {
		return nil
	}
	if err := h.confirm(); err != nil {
		return err
	}
	return h.release()
}

func (h *hold) flush() error {
	if !h.released.Load() {
		return nil
	}
	return h.sink.Flush()
}

func (h *hold) Lane() op.Lane { return &holdLane{hold: h} }

func (h *hold) End(step op.Step) error {
	var err error
	if !h.released.Load() {
		err = h.checkSize()
	}
	if step.Last && err == nil && !h.released.Load() { // a LIMIT has been met before the input's end
		if err = h.confirm(); err == nil {
			err = h.release()
		}
	}
	if err != nil || !h.released.Load() {
		return err
	}
	return h.sink.End(step)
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
