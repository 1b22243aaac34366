package site

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// A block is some rows of one pane at one site, or their summary, or both. It never changes.
// Its Version is its ID, or the highest version of the blocks that were merged to make it.
type block struct {
	pane
	ID    int64
	Count int64 // of the rows that it stands for
	// Its bytes are in a parcel on the shelf, from At: first the summary's and then the rows'.
	Parcel            int64
	At, Summary, Rows int
}

func (b *block) size() int { return b.Summary + b.Rows }

func countRows(blocks []*block) (n int64) {
	for _, b := range blocks {
		n += b.Count
	}
	return n
}

func parcelName(id int64) string { return strconv.FormatInt(id, 36) }

// A meter adds up costs.
type meter struct {
	mu    sync.Mutex
	spent cost
}

func (m *meter) add(c cost) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spent.add(c)
}

// work, when deferred, counts the time since the start as computing.
func (m *meter) work(start time.Time) { m.add(cost{Work: time.Since(start)}) }

// take returns what has been spent since the last call.
func (m *meter) take() (c cost) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c, m.spent = m.spent, cost{}
	return c
}

// A reader reads the blocks of one query from the shelf.
type reader struct {
	*cut
	shelf *shelf
	query string
	meter meter

	mu     sync.Mutex
	parcel int64 // the latest one, since neighbours in time tend to share it
	data   []byte
}

func (r *reader) bytes(ctx context.Context, b *block) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.parcel != b.Parcel {
		start := time.Now()
		data, err := r.shelf.get(ctx, r.query, parcelName(b.Parcel), nil)
		if err != nil {
			return nil, err
		}
		r.parcel, r.data = b.Parcel, data
		r.meter.add(cost{Overhead: time.Since(start), Bytes: int64(len(data))})
	}
	if min(b.At, b.Summary, b.Rows) < 0 || b.At+b.size() > len(r.data) {
		return nil, batch.ErrCorrupt
	}
	return r.data[b.At:][:b.size()], nil
}

func (r *reader) rowsOf(ctx context.Context, b *block) (*batch.Batch, error) {
	data, err := r.bytes(ctx, b)
	if err != nil {
		return nil, err
	}
	return decodeRows(data[b.Summary:], r.rowTypes)
}

// summaryOf returns a block's summary, which does not keep the rest of its parcel in memory.
func (r *reader) summaryOf(ctx context.Context, b *block) (*batch.Batch, error) {
	data, err := r.bytes(ctx, b)
	if err != nil {
		return nil, err
	}
	return decodeRows(append([]byte(nil), data[:b.Summary]...), r.summaryTypes)
}

// remember saves reading back a parcel that has just been stored.
func (r *reader) remember(parcel int64, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.parcel, r.data = parcel, data
}
