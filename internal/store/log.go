package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sort"
	"sync"
)

const (
	fullSegment  = 16 << 20
	smallSegment = 64 << 10 // not worth a file of its own
	maxGroup     = 1 << 31  // so that offsets fit 32 bits
)

// Record is one entry of a log. Seq is above 0.
type Record struct {
	Seq  int64
	Data []byte
}

// Log is a sequence of records with rising Seq. Its methods may be called at once.
type Log struct {
	folder *Folder
	id     int64

	writing sync.Mutex // held to change the log
	headers []byte
	parts   [][]byte
	dropped bool

	syncing sync.Mutex // held during an fsync, and to change tail; taken after writing
	tail    File       // the last segment; only it can hold what is not durable

	mu       sync.Mutex // taken last, and never held during a write or a sync
	segments []*segment
	last     int64
	synced   place // in the last segment
	cuts     int
}

// Log returns the log of an id that is not negative; a new one is empty. It outlives
// a restart only once a Commit has named it.
func (f *Folder) Log(id int64) (*Log, error) {
	if id < 0 {
		return nil, fmt.Errorf("a log cannot have the id %d", id)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.logs[id] == nil {
		f.logs[id] = &Log{folder: f, id: id}
	}
	return f.logs[id], nil
}

// load reads the start of each segment, and all of the last.
func (l *Log) load(durable int64) error {
	if len(l.segments) == 0 && durable > 0 {
		return fmt.Errorf("the files %s are missing; restore the data folder from a backup", l.folder.fs.Path(fmt.Sprintf("%d-*.log", l.id)))
	}
	slices.SortFunc(l.segments, func(a, b *segment) int { return cmp.Compare(a.after, b.after) })
	for i, s := range l.segments {
		c, err := l.open(s, place{0, s.after}, 0)
		if err != nil {
			return err
		}
		if c.end, err = c.file.Size(); err == nil && i == len(l.segments)-1 {
			l.tail = c.file
			l.last, err = c.scanTail(durable)
			return err
		}
		var p [headerSize]byte
		if err = errors.Join(err, readAt(c.file, c.path, p[:], 0), c.file.Close()); err != nil {
			return err
		}
		h, ok := s.parseHeader(p[:], 0)
		if !ok {
			return c.damage("a record's header is wrong")
		}
		s.first, s.size = h.seq, c.end
	}
	return nil
}

func (l *Log) open(s *segment, from place, end int64) (cursor, error) {
	file, err := l.folder.fs.Open(s.name)
	return cursor{place: from, segment: s, file: file, path: l.folder.fs.Path(s.name), end: end}, err
}

// exclude keeps out all that writes or syncs, until the function returned is called.
func (l *Log) exclude() func() {
	l.writing.Lock()
	l.syncing.Lock()
	return func() { l.syncing.Unlock(); l.writing.Unlock() }
}

func (l *Log) active() *segment { return l.segments[len(l.segments)-1] }

func (l *Log) setTail(file File) (err error) {
	if l.tail != nil {
		err = l.tail.Close()
	}
	l.tail = file
	return err
}

func (l *Log) writable() error {
	if l.dropped {
		return fmt.Errorf("log %d has been deleted", l.id)
	}
	return l.folder.writable()
}

func (l *Log) repair() error {
	defer l.exclude()()
	if l.tail == nil {
		return nil
	}
	return l.truncate()
}

// truncate removes what lies beyond the log's end, durably, so that a crash cannot
// mix it with later records. The caller holds writing and syncing.
func (l *Log) truncate() error {
	end := place{l.active().size, l.last}
	size, err := l.tail.Size()
	if err == nil && size != end.offset {
		err = l.tail.Truncate(end.offset)
	}
	return l.syncTo(end, err)
}

// syncTo syncs the tail, unless failure says that it is in no known state.
func (l *Log) syncTo(end place, failure error) error {
	if err := l.folder.poison(failure); err != nil {
		return err
	}
	if err := l.folder.sync(l.tail); err != nil {
		return err
	}
	l.mu.Lock()
	l.synced = end
	l.mu.Unlock()
	return nil
}

// Append adds records, which readers see at once. They are durable after Sync; until
// then a crash keeps all of them or none. If it fails, the log is as it was.
func (l *Log) Append(records []Record) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.writable(); err != nil || len(records) == 0 {
		return err
	}
	last, size := l.last, int64(0)
	for _, r := range records {
		if r.Seq <= last {
			return fmt.Errorf("log %d: record %d cannot follow record %d", l.id, r.Seq, last)
		}
		last, size = r.Seq, size+headerSize+int64(len(r.Data))
	}
	if size > maxGroup {
		return fmt.Errorf("cannot store %d bytes at once; the limit is %d", size, int64(maxGroup))
	}
	if l.tail == nil || l.active().size >= fullSegment {
		if err := l.roll(); err != nil {
			return err
		}
	}
	s := l.active()
	if err := l.write(s, records); err != nil {
		l.syncing.Lock()
		defer l.syncing.Unlock()
		return cmp.Or(l.truncate(), err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.first, l.last = cmp.Or(s.first, records[0].Seq), last
	s.extend(place{s.size + size, last})
	return nil
}

func (l *Log) write(s *segment, records []Record) error {
	l.mu.Lock()
	offset, synced := s.size, l.synced.offset
	l.mu.Unlock()
	l.headers, l.parts = slices.Grow(l.headers[:0], len(records)*headerSize), l.parts[:0]
	for i, r := range records {
		p := l.headers[i*headerSize : (i+1)*headerSize]
		s.putHeader(p, offset, header{r.Seq, int64(len(r.Data)), checksum(0, r.Data), synced, i == len(records)-1})
		l.parts = append(l.parts, p, r.Data)
		offset += headerSize + int64(len(r.Data))
	}
	defer clear(l.parts)
	return l.tail.Write(s.size, l.parts...)
}

// roll starts a new segment once the last is durable. The caller holds writing.
func (l *Log) roll() error {
	if err := l.Sync(); err != nil {
		return err
	}
	s := &segment{name: fmt.Sprintf(segmentPattern, l.id, l.last), after: l.last}
	file, err := l.folder.fs.Create(s.name)
	if err != nil {
		return err
	}
	if err := l.folder.sync(l.folder.fs); err != nil {
		return errors.Join(err, file.Close())
	}
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	l.segments, l.synced = append(l.segments, s), place{0, l.last}
	l.mu.Unlock()
	return l.setTail(file)
}

// Sync makes all that was appended before the call durable. Calls that wait together
// share one fsync, and Append goes on meanwhile.
func (l *Log) Sync() error {
	wanted := l.Last()
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	if min(wanted, l.last) <= l.synced.after || len(l.segments) == 0 {
		l.mu.Unlock()
		return l.folder.Err()
	}
	end := place{l.active().size, l.last}
	l.mu.Unlock()
	if err := l.folder.writable(); err != nil {
		return err
	}
	return l.syncTo(end, nil)
}

// Trim frees the segments that hold only records up to a Seq. It also ends the
// segment being written if that spans over a quarter of the Seqs that are to be kept,
// so that a slow log takes little more room than its retention needs.
func (l *Log) Trim(upTo int64) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.writable(); err != nil || l.tail == nil {
		return err
	}
	if err := l.removeUpTo(upTo); err != nil {
		return err
	}
	if s := l.active(); s.size < smallSegment || l.last-s.first < (l.last-max(upTo, 0))/4 {
		return nil
	}
	if err := l.roll(); err != nil {
		return err
	}
	return l.removeUpTo(upTo)
}

func (l *Log) removeUpTo(seq int64) error {
	for len(l.segments) > 1 && l.segments[1].after <= seq {
		name := l.segments[0].name
		l.mu.Lock()
		l.segments = l.segments[1:]
		l.mu.Unlock()
		// A file left behind would make a gap once the next has gone.
		if err := l.folder.poison(l.folder.remove(name)); err != nil {
			return err
		}
	}
	return nil
}

// Cut durably drops the records after a Seq. A crash may leave some of the first of them.
func (l *Log) Cut(after int64) error {
	f := l.folder
	f.committing.Lock()
	defer f.committing.Unlock()
	defer l.exclude()()
	if err := l.writable(); err != nil || l.last <= after {
		return err
	}
	if floor := l.segments[0].after; after < floor {
		return fmt.Errorf("log %d cannot be cut back to %d, as it is trimmed up to %d", l.id, after, floor)
	}
	kept := l.holding(after) + 1
	s := l.segments[kept-1]
	c, err := l.open(s, s.before(after), s.size)
	if err != nil {
		return err
	}
	end, whole, err := c.skip(after)
	if durable, named := f.manifest.logs[l.id]; err == nil && named && (durable > end.after || !whole) {
		m := f.manifest
		m.logs = maps.Clone(m.logs)
		m.logs[l.id] = end.after
		if err = l.truncate(); err == nil {
			err = f.replace(m)
		}
	}
	if err != nil {
		return errors.Join(err, c.file.Close())
	}
	gone := slices.Clone(l.segments[kept:])
	f.cuts.Add(1)
	l.mu.Lock()
	l.segments, l.last, l.synced, l.cuts = l.segments[:kept], end.after, place{0, s.after}, l.cuts+1
	s.size, s.waypoints = end.offset, slices.DeleteFunc(s.waypoints, func(p place) bool { return p.after > after })
	if s.size == 0 {
		s.first = 0
	}
	l.mu.Unlock()
	err = l.setTail(c.file)
	for _, s := range slices.Backward(gone) {
		if err == nil {
			err = f.remove(s.name)
		}
	}
	if err = f.poison(err); err != nil {
		return err
	}
	return l.truncate()
}

// skip returns the place after the last record up to seq, and whether a group ends there.
func (c *cursor) skip(seq int64) (end place, whole bool, err error) {
	for end, whole = c.place, true; ; {
		h, _, err := c.next()
		if errors.Is(err, io.EOF) || err == nil && h.seq > seq {
			return end, whole, nil
		} else if err != nil {
			return end, whole, err
		}
		end, whole = c.place, h.closes
	}
}

// holding returns the index of the segment that has the first record after seq, or will have.
func (l *Log) holding(seq int64) int {
	return max(sort.Search(len(l.segments), func(i int) bool { return l.segments[i].after > seq })-1, 0)
}

// Abandon deletes a log that the manifest does not name, and does nothing to one that it does.
func (l *Log) Abandon() {
	l.folder.committing.Lock()
	defer l.folder.committing.Unlock()
	if _, named := l.folder.manifest.logs[l.id]; !named {
		l.drop()
	}
}

// drop reports no error, since the next Begin removes whatever it leaves.
func (l *Log) drop() {
	defer l.exclude()()
	if l.writable() != nil {
		return
	}
	l.mu.Lock()
	gone := l.segments
	l.segments, l.dropped, l.cuts = nil, true, l.cuts+1
	l.mu.Unlock()
	_ = l.setTail(nil)
	for _, s := range gone {
		_ = l.folder.fs.Remove(s.name)
	}
	_ = l.folder.sync(l.folder.fs) // the id may be used again
	l.folder.mu.Lock()
	delete(l.folder.logs, l.id)
	l.folder.mu.Unlock()
}

// First returns the Seq of the oldest record kept, or 0 if there is none.
func (l *Log) First() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.segments) == 0 {
		return 0
	}
	return l.segments[0].first
}

// Trimmed returns the Seq of the newest record that Trim has freed, or 0.
func (l *Log) Trimmed() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.segments) == 0 {
		return 0
	}
	return l.segments[0].after
}

// Last returns the Seq of the newest record, even if it was trimmed, or 0.
func (l *Log) Last() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// Bytes returns the size of the log's files.
func (l *Log) Bytes() (n int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.segments {
		n += s.size
	}
	return n
}
