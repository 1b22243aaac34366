package batch

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/zeebo/xxh3"
)

// Codec saves state to a writer or loads it from a reader, by the same calls, so
// that a type lists its state once, in a Persist method. What is saved is not
// changed. What is loaded into has just been made, for the same plan.
//
// Small values are gathered into frames, each a length, a checksum and the bytes. A
// large slice is a Write of its own, after its checksums. So nothing damaged is
// ever used, and a slice that has not changed gives the same Write again.
//
// After a failure every load gives zero, so a caller checks once, by Close.
type Codec struct {
	w   io.Writer
	r   io.Reader
	buf []byte // the frame being gathered, or the last one read
	at  int    // how much of that has been used
	err error
}

// Persister is state that can be saved and loaded.
type Persister interface{ Persist(*Codec) }

const (
	frameHead = 12       // a length in four bytes, and a checksum in eight
	frameFull = 64 << 10 // a frame ends once it is this long
	large     = 16 << 10 // a slice of this many bytes is in no frame
	checked   = 256 << 10
)

// Saving returns a codec that saves to w.
func Saving(w io.Writer) *Codec { return &Codec{w: w, buf: make([]byte, frameHead, 256)} }

// Loading returns a codec that loads from r.
func Loading(r io.Reader) *Codec { return &Codec{r: r} }

// Loading reports whether the codec loads.
func (c *Codec) Loading() bool { return c.w == nil }

// Err returns the first failure. Damaged bytes give ErrCorrupt.
func (c *Codec) Err() error { return c.err }

// Fail records a failure, unless err is nil.
func (c *Codec) Fail(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrCorrupt
	}
	if c.err == nil {
		c.err = err
	}
}

// Check fails unless ok, and reports whether all is well so far.
func (c *Codec) Check(ok bool) bool {
	if !ok {
		c.Fail(ErrCorrupt)
	}
	return c.err == nil
}

// Close writes what is left to save, or checks that nothing is left to load.
func (c *Codec) Close() error {
	if c.Break(); c.Loading() && c.Check(c.at == len(c.buf)) {
		if _, err := io.ReadFull(c.r, make([]byte, 1)); err != io.EOF {
			c.Fail(err)
			c.Check(false)
		}
	}
	return c.err
}

// Break ends the frame, so that a change in the size of what came before does not
// shift what follows. It has no effect on loading.
func (c *Codec) Break() {
	if c.Loading() || len(c.buf) == frameHead {
		return
	}
	binary.LittleEndian.PutUint32(c.buf, uint32(len(c.buf)-frameHead))
	binary.LittleEndian.PutUint64(c.buf[4:], xxh3.Hash(c.buf[frameHead:]))
	c.write(c.buf)
	c.buf = c.buf[:frameHead]
}

func (c *Codec) write(p []byte) {
	if c.err == nil {
		_, c.err = c.w.Write(p)
	}
}

func (c *Codec) read(p []byte, sum uint64) {
	if c.err == nil {
		_, err := io.ReadFull(c.r, p)
		c.Fail(err)
		c.Check(xxh3.Hash(p) == sum)
	}
}

// rest returns what is left of the frame, after moving to the next if nothing is.
func (c *Codec) rest() []byte {
	if c.at == len(c.buf) && c.err == nil {
		c.buf, c.at = Sized(c.buf, frameHead), 0
		_, err := io.ReadFull(c.r, c.buf)
		c.Fail(err)
		if n, sum := binary.LittleEndian.Uint32(c.buf), binary.LittleEndian.Uint64(c.buf[4:]); c.Check(n <= frameFull+large) {
			c.buf = Sized(c.buf, int(n))
			c.read(c.buf, sum)
		}
	}
	if c.err != nil {
		return nil
	}
	return c.buf[c.at:]
}

// small saves or loads fewer bytes than are large.
func (c *Codec) small(p []byte) {
	switch {
	case len(p) == 0:
	case !c.Loading():
		if c.buf = append(c.buf, p...); len(c.buf) >= frameFull {
			c.Break()
		}
	default:
		if rest := c.rest(); c.Check(len(rest) >= len(p)) {
			c.at += copy(p, rest)
		} else {
			clear(p)
		}
	}
}

func integer[T int | int32 | int64](c *Codec, xs []*T) {
	var buf [binary.MaxVarintLen64]byte
	for _, x := range xs {
		if !c.Loading() {
			c.small(binary.AppendVarint(buf[:0], int64(*x)))
		} else if v, n := binary.Varint(c.rest()); c.Check(n > 0 && int64(T(v)) == v) {
			*x, c.at = T(v), c.at+n
		} else {
			*x = 0
		}
	}
}

// Int saves or loads integers.
func (c *Codec) Int(xs ...*int) { integer(c, xs) }

// Int32 saves or loads integers.
func (c *Codec) Int32(xs ...*int32) { integer(c, xs) }

// Int64 saves or loads integers.
func (c *Codec) Int64(xs ...*int64) { integer(c, xs) }

// Uint64 saves or loads words.
func (c *Codec) Uint64(xs ...*uint64) {
	var buf [8]byte
	for _, x := range xs {
		binary.LittleEndian.PutUint64(buf[:], *x)
		if c.small(buf[:]); c.Loading() {
			*x = binary.LittleEndian.Uint64(buf[:])
		}
	}
}

// Float saves or loads numbers, exactly.
func (c *Codec) Float(xs ...*float64) {
	for _, x := range xs {
		bits := math.Float64bits(*x)
		if c.Uint64(&bits); c.Loading() {
			*x = math.Float64frombits(bits)
		}
	}
}

// Bool saves or loads flags.
func (c *Codec) Bool(xs ...*bool) {
	for _, x := range xs {
		if is := c.If(*x); c.Loading() {
			*x = is
		}
	}
}

// If saves a condition and returns it, or returns the one that was saved.
func (c *Codec) If(is bool) bool {
	if is {
		return c.Count(1) == 1
	}
	return c.Count(0) == 1
}

// Count saves n, which is not negative, and returns it; or returns the one that
// was saved. A loop that it bounds should stop once Err is set.
func (c *Codec) Count(n int) int {
	if c.Int(&n); !c.Check(n >= 0) {
		return 0
	}
	return n
}

// Bytes saves or loads a byte string.
func (c *Codec) Bytes(p *[]byte) { Flat(c, p) }

// Text saves or loads a string.
func (c *Codec) Text(s *string) {
	p := []byte(*s)
	if c.Bytes(&p); c.Loading() {
		*s = string(p)
	}
}

// Flat saves or loads a slice at the speed of a copy. Its elements are numbers,
// flags, or arrays or structs of those: they are stored as a 64-bit little-endian
// machine holds them, so the order of a struct's fields is part of the format.
func Flat[T any](c *Codec, s *[]T) {
	size, n := flatSize[T](), c.Count(len(*s))
	if !c.Check(n < 1<<40) {
		n = 0
	}
	var sums []uint64
	for at := 0; n*size >= large && at < n*size && c.err == nil; at += checked {
		var sum uint64
		if !c.Loading() {
			sum = xxh3.Hash(memoryOf(*s)[at:min(at+checked, n*size)])
		}
		c.Uint64(&sum)
		sums = append(sums, sum)
	}
	if c.Loading() {
		if !c.Check(sums == nil || c.at == len(c.buf)) {
			n = 0
		}
		*s = Sized(*s, n)
	}
	switch p := memoryOf(*s); {
	case c.err != nil:
	case sums == nil:
		c.small(p)
	case c.Loading():
		for i, sum := range sums {
			c.read(p[i*checked:min((i+1)*checked, len(p))], sum)
		}
	default:
		c.Break()
		c.write(p)
	}
}

// Each saves or loads a slice by calling persist for each element. In loading,
// the element starts as zero.
func Each[T any](c *Codec, s *[]T, persist func(*T)) {
	n := c.Count(len(*s))
	if c.Loading() {
		*s = (*s)[:0]
	}
	for i := 0; i < n && c.err == nil; i++ {
		if c.Loading() {
			*s = Extend(*s, i+1)
		}
		persist(&(*s)[i])
	}
}

// Encoded saves or loads n things that have an Encode and a Decode of their own.
// Each takes a byte at least, and decode keeps no reference to the bytes. They go
// in runs of a fixed number, so that a change to one disturbs no other run.
func (c *Codec) Encoded(n int, encode func(e *Encoder, i int), decode func(d *Decoder, i int)) {
	const run = 1024
	var e Encoder
	for from := 0; from < n && c.err == nil; from += run {
		e.Buf = e.Buf[:0]
		for i := from; i < min(from+run, n) && !c.Loading(); i++ {
			if encode(&e, i); len(e.Buf) >= checked { // large things go one at a time
				c.Bytes(&e.Buf)
				e.Buf = e.Buf[:0]
			}
		}
		if !c.Loading() && len(e.Buf) > 0 {
			c.Bytes(&e.Buf)
		}
		var d Decoder
		for i := from; i < min(from+run, n) && c.Loading() && c.err == nil; i++ {
			if len(d.Buf) == 0 {
				c.Bytes(&e.Buf)
				d.Buf = e.Buf
			}
			if c.err == nil {
				decode(&d, i)
				c.Fail(d.Err)
			}
		}
		c.Check(len(d.Buf) == 0)
	}
}
