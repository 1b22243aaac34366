package store

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"
)

const (
	packPattern = "%d.state"
	indexMagic  = "riffle-s"
	blockSize   = 64 << 10
)

// Snapshot names some sections of bytes that were stored together. The zero value has none.
type Snapshot struct {
	File int64 `json:"file,omitempty"`
}

// pack is a file that one snapshot wrote: its new blocks, its index, and the size of that index.
// Later snapshots may use the blocks too.
type pack struct {
	file File
	size int64
}

// index lists the blocks of each section of a snapshot.
type index map[string][]block

type block struct {
	pack, offset, length int64
	hash                 [16]byte
}

func hashOf(p []byte) [16]byte { return xxh3.Hash128(p).Bytes() }

func packName(id int64) string { return fmt.Sprintf(packPattern, id) }

func parsePackName(name string) (id int64, ok bool) {
	_, err := fmt.Sscanf(name, packPattern, &id)
	return id, err == nil && name == packName(id)
}

func (x index) encode() []byte {
	p := appendNumbers(nil, int64(len(x)))
	for _, name := range slices.Sorted(maps.Keys(x)) {
		p = append(appendNumbers(p, int64(len(name))), name...)
		p = appendNumbers(p, int64(len(x[name])))
		for _, b := range x[name] {
			p = append(appendNumbers(p, b.pack, b.offset, b.length), b.hash[:]...)
		}
	}
	p = seal(indexMagic, p)
	return binary.LittleEndian.AppendUint64(p, uint64(len(p)))
}

func (p *pack) readIndex(path string) (index, error) {
	var trailer [8]byte
	end := max(p.size-int64(len(trailer)), 0)
	if err := readAt(p.file, path, trailer[:], end); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint64(trailer[:])
	if size > uint64(end) {
		return nil, &Damage{path, end, "it does not end with an index"}
	}
	sealed, start := make([]byte, size), end-int64(size)
	if err := readAt(p.file, path, sealed, start); err != nil {
		return nil, err
	}
	f, err := unseal(indexMagic, sealed, path, start)
	if err != nil {
		return nil, err
	}
	x := index{}
	for range f.count() {
		name := string(f.bytes(f.count()))
		x[name] = make([]block, f.count())
		for i := range x[name] {
			x[name][i] = block{f.number(), f.number(), f.number(), [16]byte(f.bytes(16))}
			if f.short || x[name][i].length > blockSize {
				return nil, &Damage{path, start, "its index is wrong"}
			}
		}
	}
	return x, nil
}

func (f *Folder) openPack(id int64) (*pack, error) {
	if p := f.packs[id]; p != nil {
		return p, nil
	}
	file, err := f.fs.Open(packName(id))
	if err != nil {
		return nil, fmt.Errorf("in %s: %w; if the file is lost, restore the data folder from a backup", f.fs.Path(""), err)
	}
	p := &pack{file: file}
	f.packs[id] = p
	p.size, err = file.Size()
	return p, err
}

// loadSnapshot reads an index, and checks that all its blocks are there.
func (f *Folder) loadSnapshot(s Snapshot) error {
	p, err := f.openPack(s.File)
	if err != nil {
		return err
	}
	if f.indexes[s], err = p.readIndex(f.fs.Path(packName(s.File))); err != nil {
		return err
	}
	for _, blocks := range f.indexes[s] {
		for _, b := range blocks {
			if p, err = f.openPack(b.pack); err != nil {
				return err
			} else if b.offset > p.size-b.length {
				return &Damage{f.fs.Path(packName(b.pack)), p.size, "it ends too soon"}
			}
		}
	}
	return nil
}

func (f *Folder) index(s Snapshot) (index, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	x, ok := f.indexes[s]
	if !ok && s != (Snapshot{}) {
		return nil, fmt.Errorf("snapshot %d is not in the data folder", s.File)
	}
	return x, nil
}

// packsOf returns the files that a snapshot needs. The caller holds f.mu.
func (f *Folder) packsOf(s Snapshot) map[int64]bool {
	packs := map[int64]bool{s.File: true}
	for _, blocks := range f.indexes[s] {
		for _, b := range blocks {
			packs[b.pack] = true
		}
	}
	return packs
}

// release notes that the writers of some snapshots are done, and deletes all that
// neither the manifest nor another writer needs. The next Begin removes whatever it cannot.
func (f *Folder) release(done ...Snapshot) {
	f.mu.Lock()
	for _, s := range done {
		delete(f.writers, s)
	}
	snapshots, packs := map[Snapshot]bool{}, map[int64]bool{}
	for _, s := range f.manifest.snapshots {
		snapshots[s] = true
	}
	for s, w := range f.writers {
		snapshots[s], snapshots[w.previous] = true, true
	}
	maps.DeleteFunc(f.indexes, func(s Snapshot, _ index) bool { return !snapshots[s] })
	for s := range snapshots {
		maps.Copy(packs, f.packsOf(s))
	}
	dead := maps.Clone(f.packs)
	maps.DeleteFunc(dead, func(id int64, _ *pack) bool { return packs[id] || f.writable() != nil })
	maps.DeleteFunc(f.packs, func(id int64, _ *pack) bool { return dead[id] != nil })
	f.mu.Unlock()
	for id, p := range dead {
		_ = p.file.Close()
		_ = f.fs.Remove(packName(id))
	}
}

// Section returns a reader of one section of a snapshot, which verifies what it
// reads, or nil if there is no such section. It works as long as the snapshot is kept.
func (f *Folder) Section(s Snapshot, name string) io.Reader {
	x, err := f.index(s)
	blocks, ok := x[name]
	if err == nil && !ok {
		return nil
	}
	return &sectionReader{folder: f, blocks: blocks, err: err}
}

// Bytes returns the size of all the sections of a snapshot.
func (f *Folder) Bytes(s Snapshot) (n int64) {
	x, _ := f.index(s)
	for _, blocks := range x {
		for _, b := range blocks {
			n += b.length
		}
	}
	return n
}

type sectionReader struct {
	folder *Folder
	blocks []block
	buffer []byte
	unread []byte // of buffer
	err    error
}

func (r *sectionReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		if len(r.blocks) == 0 {
			return 0, io.EOF
		}
		if int64(len(p)) >= r.blocks[0].length {
			return r.readBlocks(p), r.err
		}
		r.buffer = slices.Grow(r.buffer[:0], int(r.blocks[0].length))[:r.blocks[0].length]
		r.unread = r.buffer[:r.readBlocks(r.buffer)]
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, r.err
}

// readBlocks reads as many neighbouring blocks as fit in p and in the processor's cache.
func (r *sectionReader) readBlocks(p []byte) int {
	first, count, size := r.blocks[0], 0, int64(0)
	for _, b := range r.blocks {
		if b.pack != first.pack || b.offset != first.offset+size || size+b.length > int64(min(len(p), readAhead)) {
			break
		}
		count, size = count+1, size+b.length
	}
	r.folder.mu.Lock()
	source := r.folder.packs[first.pack]
	r.folder.mu.Unlock()
	path := r.folder.fs.Path(packName(first.pack))
	if source == nil {
		r.err = fmt.Errorf("%s was deleted while it was being read", path)
	} else {
		r.err = readAt(source.file, path, p[:size], first.offset)
	}
	for _, b := range r.blocks[:count] {
		if r.err == nil && hashOf(p[b.offset-first.offset:][:b.length]) != b.hash {
			r.err = &Damage{path, b.offset, "a block's checksum is wrong"}
		}
	}
	if r.blocks = r.blocks[count:]; r.err != nil {
		return 0
	}
	return int(size)
}
