package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
)

const (
	segmentPattern = "%d-%019d.log"
	headerSize     = 28
	readAhead      = 256 << 10 // also the distance between waypoints
)

// segment is one file of a log. Its name holds the last Seq before it, so a missing one shows.
type segment struct {
	name  string
	after int64
	first int64 // the Seq of its first record, or 0 if it has none
	size  int64
	// waypoints are places to start reading from, known if it was written or scanned since Open.
	waypoints []place
}

// place is an offset between two records of a segment, with the Seq before it.
type place struct{ offset, after int64 }

func parseSegmentName(name string) (id, after int64, ok bool) {
	_, err := fmt.Sscanf(name, segmentPattern, &id, &after)
	return id, after, err == nil && name == fmt.Sprintf(segmentPattern, id, after)
}

// extend notes that the segment now ends at p.
func (s *segment) extend(p place) {
	if s.size = p.offset; p.offset >= s.before(p.after).offset+readAhead {
		s.waypoints = append(s.waypoints, p)
	}
}

// before returns the last known place that only records up to seq precede.
func (s *segment) before(seq int64) place {
	if i := sort.Search(len(s.waypoints), func(i int) bool { return s.waypoints[i].after > seq }); i > 0 {
		return s.waypoints[i-1]
	}
	return place{0, s.after}
}

// header precedes each record.
type header struct {
	seq    int64
	length int64
	sum    uint32 // of the data
	synced int64  // how much of the segment was durable when this was written
	closes bool   // it is the last of its group
}

// headerSum depends on where the header lies, so that a copy of one within some data is not taken for it.
func (s *segment) headerSum(p []byte, offset int64) uint32 {
	return checksum(uint32(s.after)^uint32(offset), p[4:headerSize])
}

func (s *segment) putHeader(p []byte, offset int64, h header) {
	p[4], p[5], p[6], p[7] = version, 0, 0, 0
	if h.closes {
		p[5] = 1
	}
	binary.LittleEndian.PutUint64(p[8:], uint64(h.seq))
	binary.LittleEndian.PutUint32(p[16:], uint32(h.length))
	binary.LittleEndian.PutUint32(p[20:], h.sum)
	binary.LittleEndian.PutUint32(p[24:], uint32(h.synced))
	binary.LittleEndian.PutUint32(p, s.headerSum(p, offset))
}

func (s *segment) parseHeader(p []byte, offset int64) (header, bool) {
	if p[4] != version || binary.LittleEndian.Uint32(p) != s.headerSum(p, offset) {
		return header{}, false
	}
	return header{
		seq:    int64(binary.LittleEndian.Uint64(p[8:])),
		length: int64(binary.LittleEndian.Uint32(p[16:])),
		sum:    binary.LittleEndian.Uint32(p[20:]),
		synced: int64(binary.LittleEndian.Uint32(p[24:])),
		closes: p[5] == 1,
	}, true
}

// cursor reads the records of one segment in turn.
type cursor struct {
	place
	segment *segment
	file    File
	path    string
	end     int64  // no byte from here on is read
	buffer  []byte // the bytes from start on
	start   int64
}

func (c *cursor) damage(cause string) error { return &Damage{c.path, c.offset, cause} }

// peek returns n bytes from an offset, which must all lie before the end.
func (c *cursor) peek(offset, n int64) ([]byte, error) {
	if offset+n > c.end {
		return nil, c.damage("it ends within a record")
	}
	if offset < c.start || offset+n > c.start+int64(len(c.buffer)) {
		var kept []byte
		if at := offset - c.start; at >= 0 && at < int64(len(c.buffer)) {
			kept = c.buffer[at:]
		}
		size := int(min(max(n+headerSize, readAhead), c.end-offset))
		c.buffer, c.start = slices.Grow(c.buffer[:0], size)[:size], offset
		have := copy(c.buffer, kept)
		if err := readAt(c.file, c.path, c.buffer[have:], offset+int64(have)); err != nil {
			c.buffer = c.buffer[:0]
			return nil, err
		}
	}
	return c.buffer[offset-c.start:][:n:n], nil
}

// next returns a verified record, or io.EOF at the end. It does not move if it fails.
func (c *cursor) next() (header, []byte, error) {
	if c.offset == c.end {
		return header{}, nil, io.EOF
	}
	p, err := c.peek(c.offset, headerSize)
	if err != nil {
		return header{}, nil, err
	}
	h, ok := c.segment.parseHeader(p, c.offset)
	if !ok || h.seq <= c.after {
		return h, nil, c.damage("a record's header is wrong")
	}
	if p, err = c.peek(c.offset+headerSize, h.length); err != nil {
		return h, nil, err
	}
	if checksum(0, p) != h.sum {
		return h, nil, c.damage("a record's checksum is wrong")
	}
	c.place = place{c.offset + headerSize + h.length, h.seq}
	return h, p, nil
}

// scanTail finds where the last whole group of a log's last segment ends, and returns
// its Seq. What follows is a torn write, unless it is known to have been durable:
// either it is within durable, or a later record says so.
func (c *cursor) scanTail(durable int64) (int64, error) {
	s, last, first := c.segment, c.after, int64(0)
	for {
		h, _, err := c.next()
		if damage := (*Damage)(nil); errors.As(err, &damage) && last >= durable {
			return last, c.checkTorn(err)
		} else if errors.Is(err, io.EOF) && last >= durable {
			return last, nil
		} else if errors.Is(err, io.EOF) {
			return 0, c.damage("records are missing from its end, or the file after it is")
		} else if err != nil {
			return 0, err
		}
		if first == 0 {
			first = h.seq
		}
		if h.closes || h.seq == durable { // Cut may have left a group without its end
			s.first, last = first, h.seq
			s.extend(c.place)
		}
	}
}

// checkTorn returns damage if a record after the cursor was written when the bytes at the cursor were durable.
func (c *cursor) checkTorn(damage error) error {
	for offset := c.offset + 1; offset+headerSize <= c.end; offset++ {
		p, err := c.peek(offset, headerSize)
		if err != nil {
			return err
		}
		if h, ok := c.segment.parseHeader(p, offset); ok && h.synced > c.offset && h.synced <= offset && h.seq > c.after {
			return damage
		}
	}
	return nil
}
