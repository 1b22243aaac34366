package cube

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"weak"

	"github.com/klauspost/compress/zstd"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/store"
)

// Shelf keeps the cold frames of cubes in a data folder. Its methods may be called at once.
//
// Cold parts are written once, compressed, to archives: snapshots of the store, which
// checksums them. Those that will be merged away together share one.
type Shelf struct {
	folder  *store.Folder
	encoder func() *zstd.Encoder
	decoder func() *zstd.Decoder

	mu       sync.Mutex
	archives map[store.Snapshot]weak.Pointer[archive]
}

type archive struct {
	shelf    *Shelf
	snapshot store.Snapshot
}

// NewShelf returns the shelf of a folder.
func NewShelf(folder *store.Folder) *Shelf {
	return &Shelf{folder: folder, archives: map[store.Snapshot]weak.Pointer[archive]{},
		encoder: sync.OnceValue(func() *zstd.Encoder {
			z, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
			return z // only options can fail
		}),
		decoder: sync.OnceValue(func() *zstd.Decoder {
			z, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0))
			return z
		}),
	}
}

func (s *Shelf) archive(snapshot store.Snapshot) *archive {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.archives[snapshot].Value()
	if a == nil {
		a = &archive{s, snapshot}
		s.archives[snapshot] = weak.Make(a)
	}
	return a
}

// InUse returns the archives of all the Frames that the program can still reach. The
// folder must keep them, since a query may be reading frames that have been replaced.
func (s *Shelf) InUse() []store.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.archives, func(_ store.Snapshot, a weak.Pointer[archive]) bool { return a.Value() == nil })
	return slices.Collect(maps.Keys(s.archives))
}

func sectionName(part, column int) string { return strconv.Itoa(part) + "." + strconv.Itoa(column) }

func (a *archive) read(part, column int, buffer *Buffer) ([]byte, error) {
	r := a.shelf.folder.Section(a.snapshot, sectionName(part, column))
	if r == nil {
		return nil, fmt.Errorf("a frame of a cube is not in snapshot %d: %w", a.snapshot.File, batch.ErrCorrupt)
	}
	packed := bytes.NewBuffer(buffer.packed[:0])
	_, err := packed.ReadFrom(r)
	if buffer.packed = packed.Bytes(); err == nil {
		buffer.plain, err = a.shelf.decoder().DecodeAll(buffer.packed, buffer.plain[:0])
	}
	return buffer.plain, err
}

// coldSize is the least size of a part that is worth moving to disk.
const coldSize = 4 << 10

// Save moves the parts of closed frames to disk, and saves where they are and
// all the rest. It returns the archives that Load will need.
func (s *Shelf) Save(f *Frames, c *batch.Codec) []store.Snapshot {
	type parent struct {
		level int
		from  int64
	}
	var cooling []*Part
	var last parent
	for _, frame := range f.List {
		var next parent
		if next.level, next.from = f.Cuts.parent(frame.From); next != last {
			c.Fail(s.shelve(cooling))
			cooling, last = nil, next
		}
		for _, p := range frame.Parts {
			if frame.To <= f.Clock && p.size >= coldSize && p.home.Load().archive == nil {
				cooling = append(cooling, p)
			}
		}
	}
	c.Fail(s.shelve(cooling))
	needed := map[store.Snapshot]bool{}
	s.persist(c, f, needed)
	return slices.Collect(maps.Keys(needed))
}

// shelve writes some parts to a new archive.
func (s *Shelf) shelve(parts []*Part) error {
	if len(parts) == 0 {
		return nil
	}
	w, homes := s.folder.NewSnapshot(store.Snapshot{}), make([]*home, len(parts))
	packer := packer{zstd: s.encoder()}
	for i, p := range parts {
		homes[i] = &home{number: i}
		for k, column := range p.home.Load().columns {
			packed := packer.pack(column)
			homes[i].bytes += int64(len(packed))
			_, _ = w.Section(sectionName(i, k)).Write(packed) // an error comes again from Finish
		}
	}
	snapshot, err := w.Finish()
	if err != nil {
		return err
	}
	a := s.archive(snapshot)
	for i, p := range parts {
		homes[i].archive = a
		p.home.Store(homes[i])
	}
	return nil
}

// Load returns the frames that Save wrote for a cube with this tilt.
func (s *Shelf) Load(tilt *Tilt, c *batch.Codec) *Frames {
	f := Empty(tilt)
	s.persist(c, f, map[store.Snapshot]bool{})
	f.Cuts = tilt.At(f.Clock)
	return f
}

// formatVersion is that of the saved frames and of the archives that they name.
const formatVersion = 1

func (s *Shelf) persist(c *batch.Codec, f *Frames, needed map[store.Snapshot]bool) {
	if version := c.Count(formatVersion); version != formatVersion && c.Err() == nil {
		c.Fail(fmt.Errorf("its frames have format %d, and this riffle reads up to %d; use a later release", version, formatVersion))
		return
	}
	c.Int64(&f.Rows, &f.First, &f.Newest, &f.Clock, &f.Arrival)
	batch.Each(c, &f.List, func(frame *Frame) {
		c.Int64(&frame.From, &frame.To)
		batch.Each(c, &frame.Parts, func(p **Part) {
			if c.Loading() {
				*p = &Part{}
				(*p).home.Store(&home{})
			}
			s.persistPart(c, *p, needed)
		})
	})
}

func (s *Shelf) persistPart(c *batch.Codec, p *Part, needed map[store.Snapshot]bool) {
	c.Int64(&p.size)
	batch.Each(c, &p.cuboids, func(pieces *[]Piece) {
		batch.Each(c, pieces, func(piece *Piece) {
			if c.Int(&piece.rows, &piece.first); c.Loading() {
				piece.part = p
			}
		})
	})
	h := p.home.Load()
	if !c.If(h.archive != nil) {
		batch.Each(c, &h.columns, c.Bytes)
		return
	}
	var snapshot store.Snapshot
	if !c.Loading() {
		snapshot = h.archive.snapshot
	}
	c.Int64(&snapshot.File, &h.bytes)
	c.Int(&h.number)
	if needed[snapshot] = true; c.Loading() && c.Err() == nil {
		h.archive = s.archive(snapshot)
	}
}
