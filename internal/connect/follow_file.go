package connect

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/batch"
)

// markBytes is how much of a file's start, and of what was last read, identify it.
const markBytes = 256

// mark says how far a file has been read. It knows the file by its bytes, since neither
// a name nor an inode outlasts copying, compressing and deleting.
type mark struct {
	path         string // where it last was
	offset, line int64
	head         []byte
	tail         uint64 // a hash of the bytes before offset
	size         int64  // the most that it has been seen to hold
}

func (m *mark) encode(e *batch.Encoder) {
	e.Bytes([]byte(m.path))
	e.Bytes(m.head)
	e.Uint64(m.tail)
	for _, n := range []int64{m.offset, m.line, m.size} {
		e.Int(n)
	}
}

func decodeMark(d *batch.Decoder) mark {
	return mark{path: string(d.Bytes()), head: bytes.Clone(d.Bytes()), tail: d.Uint64(), offset: d.Int(), line: d.Int(), size: d.Int()}
}

// bytesBefore returns up to markBytes that end at an offset, or nil if r is shorter.
func bytesBefore(r io.ReaderAt, offset int64) []byte {
	p := make([]byte, min(offset, markBytes))
	if n, _ := r.ReadAt(p, offset-int64(len(p))); n < len(p) {
		return nil
	}
	return p
}

// markAt returns the mark of r read up to an offset, with no path or line.
func markAt(r io.ReaderAt, offset int64) mark {
	return mark{offset: offset, head: bytesBefore(r, min(offset, markBytes)), tail: xxh3.Hash(bytesBefore(r, offset)), size: offset}
}

// heldBy reports whether r has the bytes that were read.
func (m *mark) heldBy(r io.ReaderAt) bool {
	found := markAt(r, m.offset)
	return m.offset == 0 || found.tail == m.tail && bytes.Equal(found.head, m.head)
}

// followed is one open file.
type followed struct {
	mark
	input  *input      // nil until its layout is known
	file   *os.File    // for one that is compressed, a copy of its text; nil once that is read
	info   os.FileInfo // of the file itself
	grown  time.Time   // when it was last seen to change
	packed bool

	named   bool  // it is at its path, and wanted there
	current bool  // that is where it was first seen
	copying bool  // so far it only repeats another
	emptied bool  // it is what truncation left
	stalled int64 // the size at which it had no whole record to give, or -1 if reading found it changed
}

func openToFollow(path string) (*followed, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &followed{mark: mark{path: path}, file: file, grown: time.Now(), current: true}
	if f.info, err = file.Stat(); err == nil {
		f.size = f.info.Size()
		err = f.unpack()
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// unpack replaces a compressed file by its text, which can be read at any offset.
func (f *followed) unpack() error {
	packed := f.file
	raw := buffered(packed)
	text, err := Decompress(raw)
	if name := strings.ToLower(f.path); err == nil && text == raw && innerName(name) != name {
		return errors.New("it is not compressed as its name says") // or not yet
	} else if err != nil || text == raw {
		return err
	}
	defer packed.Close() //nolint:errcheck // only read
	if f.file, err = os.CreateTemp("", "riffle-follow-*"); err != nil {
		return err
	}
	_ = os.Remove(f.file.Name()) // where an open file cannot be removed, close does it
	f.packed = true
	f.size, err = io.Copy(f.file, text)
	return err
}

func (f *followed) close() {
	if f.file == nil {
		return
	}
	if _ = f.file.Close(); f.packed { // only read
		_ = os.Remove(f.file.Name())
	}
	f.file = nil
}

// is reports whether info is of this file. One that is not held open may have left its inode to another.
func (f *followed) is(info os.FileInfo) bool {
	return os.SameFile(f.info, info) && (!f.packed || f.info.Size() == info.Size() && f.info.ModTime().Equal(info.ModTime()))
}

// look finds the file's size, and reports whether it still has what was read.
func (f *followed) look() (intact bool) {
	if f.packed {
		return true
	}
	info, err := f.file.Stat()
	if err != nil || info.Size() == f.info.Size() && info.ModTime().Equal(f.info.ModTime()) && f.stalled >= 0 {
		return true
	}
	if f.info, f.grown, f.stalled = info, time.Now(), 0; !f.heldBy(f.file) {
		return false
	}
	f.size = info.Size()
	return true
}

// repeats reports whether all of f is the start of another file, as while that is being copied.
func (f *followed) repeats(other *followed) bool {
	if f.file == nil || other.file == nil {
		return false
	}
	all := markAt(f.file, f.size)
	return all.heldBy(other.file)
}

// rootOf returns a path without what rotation adds to it: .1, -20260301, .old, .2.gz.
func rootOf(path string) string {
	for _, suffix := range []string{".gz", ".zst", ".zstd", ".old"} {
		path = strings.TrimSuffix(path, suffix)
	}
	root := strings.TrimRight(path, "0123456789.-_")
	if at := strings.IndexAny(path[len(root):], ".-_"); at >= 0 && !strings.HasSuffix(root, string(filepath.Separator)) {
		return path[:len(root)+at]
	}
	return path
}
