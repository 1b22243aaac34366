package pgwire

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
)

// Most COPYs are short, so chunks start small, and with them all that decodes them.
const leastChunk, mostChunk = 48 << 10, 256 << 10

// copySource is the rows of COPY FROM STDIN in text, CSV or binary. A chunk is read
// from the socket into the buffer in which it is decoded, on any thread, and text
// stays there: its columns are views.
type copySource struct {
	connect.Stored // for the fields alone
	*copyFormat
	in   io.Reader
	zone *time.Location

	columns []int
	carried []byte // what has been read of the next chunk
	begun   bool   // any header has been passed
	claimed int    // bytes
	drained bool
	rows    int  // that have been settled
	ended   bool // a settled chunk had the mark that ends the data
}

func (s *copySource) Scan(_ context.Context, columns []int) (connect.Scan, error) {
	s.columns = columns
	return s, nil
}

func (s *copySource) Reader() connect.Reader {
	return &copyChunk{
		copySource: s, values: batch.NewVectors(batch.Types(s.Fields)),
		cells: batch.NewVectors(slices.Repeat([]batch.Type{batch.Text.Type()}, len(s.Fields))),
	}
}

func (*copySource) Progress() (done, total int64) { return 0, 0 }
func (*copySource) Close() error                  { return nil }

// copyChunk is some whole rows.
type copyChunk struct {
	*copySource
	buf, data     []byte
	skip          bool // its first line is the header
	cells, values []*batch.Vector
	finder        format.Finder
	batch         batch.Batch
	last          bool     // it has the mark that ends the data
	fault         *failure // of the row after those in batch
}

func (c *copyChunk) Claim() error {
	if c.drained {
		return io.EOF
	}
	c.buf = append(c.buf[:0], c.carried...)
	for {
		if err := c.fill(max(leastChunk, min(c.claimed/64, mostChunk), 2*len(c.buf))); err != nil {
			return err
		}
		start, err := c.headerSize()
		if err != nil {
			return err
		}
		if end := len(c.buf); c.drained {
			if !c.binary && end > start && c.buf[end-1] != '\n' {
				c.buf = append(c.buf, '\n')
			}
			c.data = c.buf[start:]
		} else if c.data = c.buf[start : start+c.whole(c.buf[start:])]; len(c.data) == 0 {
			if end > format.MaxRecord {
				return failf(limitExceeded, "COPY %s: a row is over the limit of %d bytes, or a quote is never closed", c.Name, format.MaxRecord)
			}
			continue
		}
		c.carried = append(c.carried[:0], c.buf[start+len(c.data):]...)
		c.claimed += len(c.data)
		c.skip, c.begun = c.header && !c.begun, true
		return nil
	}
}

// fill reads until the buffer has size bytes, or the data ends.
func (c *copyChunk) fill(size int) error {
	c.buf = slices.Grow(c.buf, size+format.Slack-len(c.buf))
	for len(c.buf) < size {
		n, err := c.in.Read(c.buf[len(c.buf):size])
		if c.buf = c.buf[:len(c.buf)+n]; err != nil {
			if c.drained = errors.Is(err, io.EOF); c.drained {
				break
			}
			return err
		}
	}
	return nil
}

// headerSize returns the bytes of the binary format's header, or of a byte-order mark, at the start of the data.
func (c *copyChunk) headerSize() (int, error) {
	if c.begun {
		return 0, nil
	} else if !c.binary {
		return len(c.buf) - len(bytes.TrimPrefix(c.buf, []byte("\ufeff"))), nil
	}
	if n := len(binaryHeader); len(c.buf) >= n && bytes.HasPrefix(c.buf, []byte(binaryHeader[:n-6])) {
		if size := n + int(binary.BigEndian.Uint32(c.buf[n-4:])); size <= len(c.buf) {
			return size, nil
		}
	}
	return 0, failf(badCopy, "COPY %s: the data does not start with the header of the binary format", c.Name)
}

// whole returns how many of the first bytes of data are whole rows.
func (c *copyChunk) whole(data []byte) (end int) {
	if c.binary {
		for at := 0; at+2 <= len(data); end = at {
			if int(binary.BigEndian.Uint16(data[at:])) != len(c.cells) {
				return at + 2 // the end or a fault, which splitting tells apart
			}
			at += 2
			for range c.cells {
				if at+4 > len(data) {
					return end
				}
				at += 4 + max(0, int(int32(binary.BigEndian.Uint32(data[at:]))))
			}
			if at > len(data) {
				break
			}
		}
		return end
	}
	end = bytes.LastIndexByte(data, '\n') + 1
	if c.csv { // a line's end is a row's if an even number of quotes come before it
		for quotes := bytes.Count(data[:end], []byte{c.quote}); quotes%2 == 1; {
			before := bytes.LastIndexByte(data[:end-1], '\n') + 1
			quotes, end = quotes-bytes.Count(data[before:end], []byte{c.quote}), before
		}
	}
	return end
}

func (c *copyChunk) Decode() *batch.Batch {
	c.batch.Len, c.batch.Cols, c.last, c.fault = 0, c.batch.Cols[:0], false, nil
	for _, v := range c.cells {
		v.Reset(0)
		v.ShareData(c.data)
	}
	if c.binary {
		c.splitTuples()
	} else {
		c.splitLines()
	}
	for _, i := range c.columns {
		if c.fault == nil {
			c.convert(i)
		}
		c.batch.Cols = append(c.batch.Cols, c.values[i])
	}
	return &c.batch
}

func (c *copyChunk) convert(i int) {
	cells, bad := c.cells[i], 0
	if len(cells.Nulls) > 0 {
		cells.Nulls = batch.Extend(cells.Nulls, c.batch.Len)
	}
	if c.binary {
		bad = decodeBinary(c.values[i], cells, 0, c.zone)
	} else {
		bad = decodeText(c.values[i], cells, c.zone)
	}
	if bad >= 0 {
		c.batch.Len, c.fault = bad, misread(cells.Text(bad), c.Fields[i].Type, c.binary)
		c.fault.message = fmt.Sprintf("column %s: %s", c.Fields[i].Name, c.fault.message)
	}
}

func (c *copyChunk) Settle() (connect.Settled, error) {
	if c.ended && len(c.data) > 0 {
		c.batch.Len, c.fault = 0, afterEnd()
	}
	if c.skip {
		c.rows++
	}
	if c.rows += c.batch.Len; c.fault != nil {
		return connect.Settled{}, failf(c.fault.code, "COPY %s, line %d: %s", c.Name, c.rows+1, c.fault.message)
	}
	c.ended = c.ended || c.last
	return connect.Settled{}, nil
}

func afterEnd() *failure { return failf(badCopy, "there is data after the mark that ends it") }

func (c *copyChunk) miscounted(found string) *failure {
	return failf(badCopy, "expected %d fields, found %s", len(c.cells), found)
}

func (c *copyChunk) addNull(v *batch.Vector) {
	v.Spans, v.Nulls = append(v.Spans, 0), append(batch.Extend(v.Nulls, c.batch.Len), true)
}

func (c *copyChunk) splitTuples() {
	data := c.data
	for at := 0; at < len(data); c.batch.Len++ {
		if at += 2; at <= len(data) {
			if n := int(int16(binary.BigEndian.Uint16(data[at-2:]))); n != len(c.cells) {
				if c.last = true; n != -1 {
					c.fault = c.miscounted(strconv.Itoa(n))
				} else if at < len(data) {
					c.fault = afterEnd()
				}
				return
			}
		}
		for _, v := range c.cells {
			n := -2
			if at += 4; at <= len(data) {
				n = int(int32(binary.BigEndian.Uint32(data[at-4:])))
			}
			switch {
			case n >= 0 && n <= len(data)-at:
				v.Spans, at = append(v.Spans, batch.SpanOf(at, n)), at+n
			case n == -1:
				c.addNull(v)
			default:
				c.fault = failf(badCopy, "the row is cut short")
				return
			}
		}
	}
}
