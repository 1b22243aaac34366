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
	// A chunk has about sliceBytes of a row group, counting the columns that are not wanted,
	// since all scans of a source must have the same chunks.
	sliceBytes                    = 2 << 20
	leastSliceRows, mostSliceRows = 256, 8192

	aheadRows = 1 << 19 // for each core, are the most that are loaded before they are wanted
)

// parquetScan gives out slices of row groups. Each column of a group is loaded once, and then
// cut a slice at a time, in order, by whichever reader comes to it first. A reader that finds a
// column taken goes on to another, and rather than wait for one to be loaded it loads those of
// the next groups.
type parquetScan struct {
	ctx         context.Context
	types       []batch.Type
	groups      []*rowGroup
	rows, total int64
	claimed     atomic.Int64 // rows

	mu      sync.Mutex
	next    int // the group being claimed
	row     int // where its next slice starts
	cursors [][]parquet.Cursor
	loaders []*parquet.Loader
}

type rowGroup struct {
	file        *parquetFile
	index, rows int
	sliceRows   int
	pruned      bool
	places      []int // of each wanted column in the file, or -1

	// These are set under the scan's lock when the group is first wanted, and dropped when all its rows are released.
	columns  []groupColumn
	cursors  []parquet.Cursor
	bytes    io.ReaderAt
	close    func()
	err      error
	slices   []*groupSlice // in order; nil until claimed
	released int           // rows
}

type groupColumn struct {
	sync.Mutex
	loaded atomic.Bool
	cut    int // slices
	err    error
}

// groupSlice is some rows of a group, with a piece for each column.
type groupSlice struct {
	rows   int
	pieces []parquet.Piece
}

// add puts a group of a file last, with some columns of the source.
func (s *parquetScan) add(f *parquetFile, index int, columns []int, wanted bool) {
	g := &rowGroup{file: f, index: index, rows: f.Rows(index), pruned: !wanted}
	if g.rows == 0 {
		return
	}
	rowBytes := max(f.Bytes(index)/int64(g.rows), 1)
	g.sliceRows = int(min(max(sliceBytes/rowBytes, leastSliceRows), mostSliceRows))
	for _, c := range columns {
		g.places = append(g.places, f.places[c])
	}
	s.groups, s.rows = append(s.groups, g), s.rows+int64(g.rows)
}

func (s *parquetScan) Reader() Reader { return &parquetReader{scan: s, rows: batch.New(s.types)} }

func (s *parquetScan) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.groups {
		s.retire(g)
	}
	return nil
}

func (s *parquetScan) Progress() (done, total int64) {
	return int64(float64(s.claimed.Load()) / float64(max(s.rows, 1)) * float64(s.total)), s.total
}

// begin gives a group what it needs to be read, if it has not had it. The lock is held.
func (s *parquetScan) begin(g *rowGroup) {
	if g.columns == nil {
		g.columns = make([]groupColumn, len(s.types))
		g.cursors = take(&s.cursors, func() []parquet.Cursor { return make([]parquet.Cursor, len(s.types)) })
		g.bytes, g.close, g.err = g.file.open()
	}
}

// retire is the reverse of begin.
func (s *parquetScan) retire(g *rowGroup) {
	if g.close != nil {
		g.close()
		s.cursors, g.close, g.slices = append(s.cursors, g.cursors), nil, nil
	}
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

// load loads a column, whose lock is held, unless that has been done.
func (s *parquetScan) load(g *rowGroup, column int) {
	c := &g.columns[column]
	if c.loaded.Load() {
		return
	}
	defer c.loaded.Store(true)
	if c.err = g.err; c.err != nil {
		return
	}
	s.mu.Lock()
	loader := take(&s.loaders, func() *parquet.Loader { return new(parquet.Loader) })
	s.mu.Unlock()
	c.err = loader.Load(&g.cursors[column], g.bytes, g.file.File, g.index, g.places[column])
	s.mu.Lock()
	s.loaders = append(s.loaders, loader)
	s.mu.Unlock()
}

// loadAhead loads a column of a group that is soon to be claimed, and reports whether there was one.
func (s *parquetScan) loadAhead() bool {
	g, column := s.lockAhead()
	if g != nil {
		defer g.columns[column].Unlock()
		s.load(g, column)
	}
	return g != nil
}

func (s *parquetScan) lockAhead() (_ *rowGroup, column int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cores, ahead, rows := runtime.GOMAXPROCS(0), 0, 0
	for _, g := range s.groups[s.next:] {
		if g.pruned {
			continue
		}
		if ahead, rows = ahead+1, rows+g.rows; ahead > cores || rows > cores*aheadRows {
			break
		}
		s.begin(g)
		for i := range g.columns {
			if c := &g.columns[i]; g.places[i] >= 0 && !c.loaded.Load() && c.TryLock() {
				return g, i
			}
		}
	}
	return nil, 0
}

type parquetReader struct {
	scan    *parquetScan
	group   *rowGroup
	slice   *groupSlice
	slices  []*groupSlice // of the group, up to that one
	decoded bool
	busy    []int // columns
	rows    *batch.Batch
	errs    []error // of each column
}

func (r *parquetReader) Claim() error {
	s := r.scan
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := r.group; !r.decoded { // others may yet cut its pieces
		r.slice = &groupSlice{pieces: make([]parquet.Piece, len(s.types))}
	} else if g.released += r.slice.rows; g.released == g.rows {
		s.retire(g)
	}
	if r.group, r.decoded = nil, false; s.next == len(s.groups) || s.ctx.Err() != nil {
		return cmp.Or(s.ctx.Err(), io.EOF)
	}
	g := s.groups[s.next]
	r.slice.rows = min(g.sliceRows, g.rows-s.row)
	if !g.pruned {
		g.slices = append(g.slices, r.slice)
	}
	if r.group, r.slices, s.row = g, g.slices, s.row+r.slice.rows; s.row == g.rows {
		s.next, s.row = s.next+1, 0
	}
	s.claimed.Add(int64(r.slice.rows))
	return nil
}

func (r *parquetReader) Decode() *batch.Batch {
	s, g := r.scan, r.group
	if r.decoded, r.errs = true, batch.Extend(r.errs[:0], len(s.types)); g.pruned {
		return batch.New(s.types)
	}
	s.mu.Lock()
	s.begin(g)
	s.mu.Unlock()
	r.busy = r.busy[:0]
	for i, place := range g.places {
		if place < 0 {
			setNulls(r.rows.Cols[i], r.slice.rows)
		} else if g.columns[i].TryLock() {
			r.decode(i)
		} else {
			r.busy = append(r.busy, i)
		}
	}
	for _, i := range r.busy {
		for !g.columns[i].loaded.Load() && s.loadAhead() { // rather than wait
		}
		g.columns[i].Lock()
		r.decode(i)
	}
	if cmp.Or(r.errs...) != nil {
		return batch.New(s.types)
	}
	r.rows.Len = r.slice.rows
	return r.rows
}

// decode decodes a column of the slice. It is called with the column's lock, and lets it go.
func (r *parquetReader) decode(column int) {
	c := &r.group.columns[column]
	for r.scan.load(r.group, column); c.err == nil && c.cut < len(r.slices); c.cut++ {
		slice := r.slices[c.cut]
		r.group.cursors[column].Cut(&slice.pieces[column], slice.rows)
	}
	c.Unlock()
	if r.errs[column] = c.err; c.err == nil {
		r.errs[column] = r.slice.pieces[column].Decode(r.rows.Cols[column])
	}
}

func (r *parquetReader) Settle() (Settled, error) {
	if err := cmp.Or(r.errs...); err != nil {
		return Settled{}, readError(r.group.file.name, err)
	}
	return Settled{}, nil
}
