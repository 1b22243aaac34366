package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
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
