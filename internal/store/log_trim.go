package store

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sort"
)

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
