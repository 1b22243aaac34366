package store

import (
	"io"
	"slices"
)

const (
	largeWrite = 16 << 10
	smallBlock = 4 << 10
	smallPack  = 256 << 10
)

// SnapshotWriter writes one snapshot, for one goroutine. Its first error sticks.
type SnapshotWriter struct {
	folder   *Folder
	snapshot Snapshot
	previous Snapshot
	known    map[[16]byte]block // what need not be written
	index    index
	section  string
	gathered []byte   // small writes
	fresh    [][]byte // blocks that the file lacks
	file     File
	written  int64
	size     int64 // with fresh
	err      error
}

// NewSnapshot starts a snapshot that shares the blocks it can with an earlier one,
// which may be zero. It must end in a Commit that names it, or in Abandon.
func (f *Folder) NewSnapshot(previous Snapshot) *SnapshotWriter {
	w := &SnapshotWriter{folder: f, previous: previous, index: index{}}
	f.mu.Lock()
	f.lastPack++
	w.snapshot, w.known = Snapshot{f.lastPack}, f.reusable(f.indexes[previous])
	f.writers[w.snapshot] = w
	f.mu.Unlock()
	if w.err = f.writable(); w.err != nil {
		return w
	}
	if w.file, w.err = f.fs.Create(packName(w.snapshot.File)); w.err == nil {
		f.mu.Lock()
		f.packs[w.snapshot.File] = &pack{file: w.file}
		f.mu.Unlock()
	}
	return w
}

// reusable returns the blocks of x, but for small ones and those in files that are small
// or mostly dead. Writing these again lets their files go.
func (f *Folder) reusable(x index) map[[16]byte]block {
	known, live := map[[16]byte]block{}, map[int64]int64{}
	for _, blocks := range x {
		for _, b := range blocks {
			if _, seen := known[b.hash]; !seen {
				known[b.hash] = b
				live[b.pack] += b.length
			}
		}
	}
	for hash, b := range known {
		if b.length < smallBlock || live[b.pack] < max(smallPack, f.packs[b.pack].size/2) {
			delete(known, hash)
		}
	}
	return known
}

// Section ends the section before and starts another. A Write of 16 KiB or more is
// cut into blocks from its own start, so an array that has not changed is not stored
// again, wherever it now lies in the section.
func (w *SnapshotWriter) Section(name string) io.Writer {
	w.flush(nil)
	w.section, w.index[name] = name, nil
	return (*sectionWriter)(w)
}

type sectionWriter SnapshotWriter

func (s *sectionWriter) Write(p []byte) (int, error) {
	w := (*SnapshotWriter)(s)
	if len(p) >= largeWrite {
		w.flush(p)
	} else {
		if len(w.gathered)+len(p) > blockSize {
			w.flush(nil)
		}
		w.gathered = append(w.gathered, p...)
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

// flush adds what is gathered to the section, and then large.
func (w *SnapshotWriter) flush(large []byte) {
	if len(w.gathered) > 0 {
		w.add(w.gathered)
	}
	for data := range slices.Chunk(large, blockSize) {
		if w.add(data); w.size-w.written >= readAhead { // while it is still in the cache
			w.write()
		}
	}
	w.write()
	w.gathered = w.gathered[:0]
}

func (w *SnapshotWriter) add(data []byte) {
	hash := hashOf(data)
	b, ok := w.known[hash]
	if !ok {
		b = block{w.snapshot.File, w.size, int64(len(data)), hash}
		w.known[hash], w.fresh, w.size = b, append(w.fresh, data), w.size+b.length
	}
	w.index[w.section] = append(w.index[w.section], b)
}

func (w *SnapshotWriter) write() {
	if w.err == nil && len(w.fresh) > 0 {
		w.err = w.file.Write(w.written, w.fresh...)
	}
	clear(w.fresh)
	w.fresh, w.written = w.fresh[:0], w.size
}

// Finish makes the snapshot durable and readable, or else abandons it.
func (w *SnapshotWriter) Finish() (Snapshot, error) {
	f := w.folder
	w.flush(nil)
	trailer := w.index.encode()
	w.fresh, w.size = append(w.fresh, trailer), w.size+int64(len(trailer))
	if w.write(); w.err == nil {
		w.err = f.sync(w.file)
	}
	if w.err == nil {
		w.err = f.sync(f.fs)
	}
	if w.err != nil {
		w.Abandon()
		return Snapshot{}, w.err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.packs[w.snapshot.File].size, f.indexes[w.snapshot] = w.size, w.index
	w.previous, w.known = Snapshot{}, nil
	return w.snapshot, nil
}

// Abandon deletes the snapshot, finished or not, unless the manifest names it.
// It may be called again, and after a Commit.
func (w *SnapshotWriter) Abandon() { w.folder.release(w.snapshot) }
