package connect

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/parquet"
)

const (
	sliceRows = 8192    // of a row group make a chunk
	aheadRows = 1 << 19 // for each core, are the most that are decoded before they are wanted
)

// parquetScan decodes each column of a row group whole, and gives out slices. The readers
// that need a group share its columns between them, and rather than wait for one
// another they start on the next groups.
type parquetScan struct {
	ctx         context.Context
	columns     []int
	types       []batch.Type
	rows, total int64
	claimed     atomic.Int64 // rows
	row         int          // where the next chunk starts in groups[0]

	mu       sync.Mutex
	finished sync.Cond   // a column has been decoded
	groups   []*rowGroup // from the one being claimed on
	spare    []*batch.Batch
	decoders []*parquet.Decoder
}

type rowGroup struct {
	file        *parquetFile
	index, rows int
	pruned      bool

	// These are under the scan's lock.
	decoded     *batch.Batch
	begun, left int // columns
	released    int // rows
	err         error
}

func (s *parquetScan) Reader() Reader { return &parquetReader{scan: s, rows: batch.New(s.types)} }
func (*parquetScan) Close() error     { return nil }

func (s *parquetScan) Progress() (done, total int64) {
	return int64(float64(s.claimed.Load()) / float64(max(s.rows, 1)) * float64(s.total)), s.total
}

// await returns once a group is decoded.
func (s *parquetScan) await(g *rowGroup) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for g.left > 0 {
		if next := s.undone(g); next != nil {
			s.decodeOne(next)
		} else {
			s.finished.Wait()
		}
	}
	return g.err
}

// undone returns g or a group soon after it that has a column which no one has begun, or nil.
func (s *parquetScan) undone(g *rowGroup) *rowGroup {
	if g.begun < len(s.columns) {
		return g
	}
	cores, ahead, rows := runtime.GOMAXPROCS(0), 0, 0
	for _, next := range s.groups {
		if next.pruned {
			continue
		}
		if ahead, rows = ahead+1, rows+next.rows; ahead > cores+1 || rows > cores*aheadRows {
			break
		}
		if next.begun < len(s.columns) {
			return next
		}
	}
	return nil
}

// decodeOne decodes a group's next column, without the lock.
func (s *parquetScan) decodeOne(g *rowGroup) {
	if g.decoded == nil {
		g.decoded = take(&s.spare, func() *batch.Batch { return batch.New(s.types) })
	}
	d := take(&s.decoders, func() *parquet.Decoder { return new(parquet.Decoder) })
	dst, place := g.decoded.Cols[g.begun], g.file.places[s.columns[g.begun]]
	g.begun++
	s.mu.Unlock()
	var err error
	if place < 0 {
		setNulls(dst, g.rows)
	} else if err = g.file.use(func(r io.ReaderAt) error { return d.Column(dst, r, g.file.File, g.index, place) }); err != nil {
		err = readError(g.file.name, err)
	}
	s.mu.Lock()
	s.decoders, g.left, g.err = append(s.decoders, d), g.left-1, cmp.Or(g.err, err)
	s.finished.Broadcast()
}

// take removes the last of a pool, or makes one.
func take[T any](pool *[]T, fresh func() T) T {
	last := len(*pool) - 1
	if last < 0 {
		return fresh()
	}
	x := (*pool)[last]
	*pool = (*pool)[:last]
	return x
}

type parquetReader struct {
	scan     *parquetScan
	group    *rowGroup
	from, to int
	rows     *batch.Batch
	err      error
}

func (r *parquetReader) Claim() error {
	s := r.scan
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := r.group; g != nil {
		if g.released += r.to - r.from; g.released == g.rows && g.decoded != nil && g.left == 0 {
			s.spare, g.decoded = append(s.spare, g.decoded), nil
		}
	}
	if r.group = nil; len(s.groups) == 0 || s.ctx.Err() != nil {
		return cmp.Or(s.ctx.Err(), io.EOF)
	}
	r.group, r.from, r.to = s.groups[0], s.row, min(s.row+sliceRows, s.groups[0].rows)
	if s.row = r.to; r.to == r.group.rows {
		s.groups, s.row = s.groups[1:], 0
	}
	s.claimed.Add(int64(r.to - r.from))
	return nil
}

func (r *parquetReader) Decode() *batch.Batch {
	g := r.group
	if r.err = nil; !g.pruned {
		r.err = r.scan.await(g)
	}
	switch {
	case g.pruned || r.err != nil:
		return batch.New(r.scan.types)
	case g.decoded != nil:
		r.rows.Slice(g.decoded, r.from, r.to)
	}
	r.rows.Len = r.to - r.from
	return r.rows
}

func (r *parquetReader) Settle() (Settled, error) { return Settled{}, r.err }
