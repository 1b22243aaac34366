package parquet

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/riffledb/riffle/internal/batch"
)

// chunk is one leaf in one row group.
type chunk struct {
	leaf *node
	levels
	dictionary values
	held       []byte // the pages that are not left in the file

	pages []*page // that have values yet to be cut
	entry int     // the next to be cut
}

func (k *chunk) reset(leaf *node) {
	k.dictionary.reset()
	*k = chunk{leaf: leaf, levels: levels{defs: k.defs[:0], reps: k.reps[:0]}, dictionary: k.dictionary, held: k.held[:0]}
}

// hold returns room for n bytes, with padding after it.
func (k *chunk) hold(n int) (room []byte) {
	if n+padding > cap(k.held)-len(k.held) { // earlier pages stay where they are
		k.held = batch.Reserve([]byte(nil), max(n+n/16+padding, 2*cap(k.held)))
	}
	k.held, room = grown(k.held, n)
	return room
}

func (k *chunk) rows() int {
	if k.leaf.repeated == 0 {
		return k.entries
	} else if len(k.reps) > 0 && k.reps[0] != 0 {
		panic("it starts within a list")
	}
	return count(k.reps, 0)
}

func count(levels []byte, level int32) int { return bytes.Count(levels, []byte{byte(level)}) }

// addReps adds the repetition levels of n entries.
func (k *chunk) addReps(src []byte, n int) {
	if k.leaf.repeated > 0 {
		k.reps = appendLevels(k.reps, src, n, bits.Len32(uint32(k.leaf.repeated)))
	}
}

// addDefs adds n entries with their definition levels, and returns how many of them have values.
func (k *chunk) addDefs(src []byte, n int) (present int) {
	defined, before := k.leaf.defined, k.entries
	k.entries += n
	if run, size := binary.Uvarint(src); len(k.defs) == 0 && (defined == 0 || n == 0 || run == uint64(n)<<1 && int32(src[size]) == defined) {
		return n
	}
	if len(k.defs) == 0 {
		k.defs = batch.Sized(k.defs, before)
		fill(k.defs, byte(defined))
	}
	k.defs = appendLevels(k.defs, src, n, bits.Len32(uint32(defined)))
	return count(k.defs[before:], defined)
}

func (k *chunk) addDictionary(p *page) error {
	if k.leaf.element.Type.V != meta.Boolean {
		k.dictionary.plain(k.leaf.element, p, p.left)
		return k.dictionary.check(k.leaf)
	}
	for i, packed := 0, k.dictionary.take(p, (p.left+7)/8); i < p.left; i++ {
		k.dictionary.ints = append(k.dictionary.ints, int64(packed[i/8]>>(i%8)&1))
	}
	return nil
}

// addPage adds some values. Those in the rarer encodings are rewritten as PLAIN.
func (k *chunk) addPage(p *page, encoding meta.Encoding) error {
	physical := k.leaf.element.Type.V
	if encoding == meta.Plain && physical != meta.Boolean {
		k.pages = append(k.pages, p)
		return nil
	}
	var src []byte
	if p.held != nil {
		src = p.held[p.at:]
	} else {
		src = k.hold(int(p.end - p.at))
		p.read(src)
	}
	switch {
	case encoding == meta.PlainDictionary, encoding == meta.RLEDictionary: //nolint:staticcheck // older files have it
		p.dictionary, p.indexes = &k.dictionary, runs{src: src[1:], width: int(src[0])}
	case encoding == meta.Plain:
		p.dictionary, p.indexes = &values{ints: []int64{0, 1}}, runs{width: 1, packed: src[: (p.left+7)/8 : len(src)+padding], left: p.left}
		_ = src[(p.left-1)/8]
	case encoding == meta.RLE && physical == meta.Boolean:
		p.dictionary, p.indexes = &values{ints: []int64{0, 1}}, runs{src: src[4:], width: 1}
	default:
		plain, err := asPlain(src, p.left, physical, encoding)
		if err != nil {
			return err
		}
		p = plainPage(plain, p.left)
	}
	k.pages = append(k.pages, p)
	return nil
}

// cut sets p to the next rows.
func (k *chunk) cut(p *leafPiece, rows int) {
	from, to := k.entry, k.entry+rows
	if p.levels = (levels{}); k.leaf.repeated > 0 {
		to = from + entriesOf(k.reps[from:], rows)
		p.reps = k.reps[from:to]
	}
	p.entries, k.entry = to-from, to
	present := p.entries
	if len(k.defs) > 0 {
		if present = count(k.defs[from:to], k.leaf.defined); present < p.entries {
			p.defs = k.defs[from:to]
		}
	}
	p.reset()
	k.share(&p.values, present)
	for present > 0 {
		page := k.pages[0]
		n := min(present, page.left)
		if page.dictionary == nil {
			p.plain(k.leaf.element, page, n)
		} else {
			indexes := page.indexes.next(&p.indexes, n)
			p.lookUp(page.dictionary, indexes)
			n, page.left = len(indexes), page.left-len(indexes)
		}
		if present -= n; page.left == 0 {
			k.pages = k.pages[1:]
		}
	}
}

// share gives v the dictionary's bytes, if the next n values have need of them: as a view
// if they have need of no others.
func (k *chunk) share(v *values, n int) {
	var plain, indexed bool
	for i := 0; n > 0 && len(k.dictionary.spans) > 0; i++ {
		p := k.pages[i]
		plain, indexed, n = plain || p.dictionary == nil, indexed || p.dictionary != nil, n-p.left
	}
	if indexed && plain {
		v.data = append(v.data, k.dictionary.data...)
	} else if indexed {
		v.dictionary = k.dictionary.data
	}
}
