package parquet

import (
	"math/bits"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/riffledb/riffle/internal/batch"
)

// leafWriter encodes one leaf of each row group. It starts with a dictionary, whose indexes
// make one page. If that proves too large the values are PLAIN, and are compressed as they come.
type leafWriter struct {
	path     []string
	route    []int
	physical meta.Type
	most     slots // the greatest levels

	// The result. The offset of the data page counts from the start of out.
	out   []byte
	chunk meta.ColumnMetaData
	size  int // roughly, of the entries before they are encoded

	bounds  bounds
	keys    *batch.Keys
	indexed bool

	// The open page. Its first entries, as many as solid, have values and are in no list.
	solid           int
	defs, reps, ids []int32
	values          []byte // PLAIN, but with a byte for each boolean

	rows     []int32
	gathered *batch.Vector
}

// begin starts a row group. Equal DOUBLEs may differ in their bits, and so have no dictionary.
func (l *leafWriter) begin() {
	l.out, l.size, l.bounds = l.out[:0], 0, bounds{}
	l.chunk = meta.ColumnMetaData{Type: l.physical, PathInSchema: l.path, Codec: meta.Snappy, Encoding: []meta.Encoding{meta.RLE, meta.Plain}}
	if l.indexed = l.physical != meta.Boolean && l.physical != meta.Double; l.keys != nil {
		l.keys.Reset()
	}
}

func (l *leafWriter) add(b *batch.Batch, s *scratch) {
	entries := l.entries()
	v := l.addLevels(b)
	entries = l.entries() - entries
	l.chunk.NumValues += int64(entries)
	l.chunk.Statistics.NullCount += int64(entries - v.Len())
	l.size += 8*entries + textBytes(v)
	if !l.indexed {
		l.addPlain(v)
	} else if l.index(v, s); l.dictionaryIsTooLarge() {
		l.dropDictionary()
	}
	if len(l.values) >= pageBytes {
		l.endPage(meta.Plain, s)
	}
}

// end completes the result.
func (l *leafWriter) end(s *scratch) {
	if l.indexed && (len(l.ids) == 0 || l.keys.Len() > len(l.ids)/4) {
		l.dropDictionary()
	}
	if l.indexed {
		distinct, width := l.keys.Cols[0], max(bits.Len(uint(l.keys.Len()-1)), 1)
		l.bounds.add(distinct)
		l.addDictionaryPage(distinct, s)
		l.values = appendRuns(append(l.values, byte(width)), l.ids, width)
		l.endPage(meta.RLEDictionary, s)
	} else if l.entries() > 0 {
		l.endPage(meta.Plain, s)
	}
	l.chunk.TotalCompressedSize = int64(len(l.out))
	l.bounds.note(&l.chunk.Statistics, l.physical)
}

// entries returns how many the open page has.
func (l *leafWriter) entries() int { return l.solid + len(l.defs) }

// addLevels adds the entries of some rows, and returns the values of those that have one.
func (l *leafWriter) addLevels(b *batch.Batch) *batch.Vector {
	v, route := b.Cols[l.route[0]], l.route[1:]
	if len(l.path) > 1 || len(v.Nulls) > 0 || v.Type.Kind == batch.Null {
		l.rows = l.rows[:0]
		for row := range b.Len {
			l.shred(v, route, row, slots{}, 0)
		}
		v = l.gather(leafOf(v, route), l.rows)
	} else if len(l.defs) == 0 {
		l.solid += b.Len
	} else {
		var added []int32
		l.defs, added = grown(l.defs, b.Len)
		fill(added, 1)
	}
	if k := v.Type.Kind; k == batch.Inet || k == batch.Interval {
		return textOf(v, nil)
	}
	return v
}

func leafOf(v *batch.Vector, route []int) *batch.Vector {
	switch v.Type.Kind {
	case batch.Row:
		return leafOf(v.Fields[route[0]], route[1:])
	case batch.Array:
		return leafOf(v.Elem, route)
	}
	return v
}

// gather returns some rows of v, none of which is NULL.
func (l *leafWriter) gather(v *batch.Vector, rows []int32) *batch.Vector {
	if l.gathered == nil || !l.gathered.Type.Equal(v.Type) {
		l.gathered = batch.NewVector(v.Type)
	}
	l.gathered.Gather(v, rows)
	l.gathered.Nulls = l.gathered.Nulls[:0]
	return l.gathered
}

// shred adds the entries of one row of v. at has the levels of what holds it, and rep is
// the repetition level of its first entry.
func (l *leafWriter) shred(v *batch.Vector, route []int, row int, at slots, rep int32) {
	switch kind := v.Type.Kind; {
	case v.IsNull(row) || kind == batch.Null:
	case kind == batch.Row:
		l.shred(v.Fields[route[0]], route[1:], row, slots{at.defined + 1, at.repeated}, rep)
		return
	case kind != batch.Array:
		at.defined++
		l.rows = append(l.rows, int32(row))
	case v.Spans[row].Len() == 0:
		at.defined++
	default:
		within := slots{at.defined + 2, at.repeated + 1}
		for s, i := v.Spans[row], 0; i < s.Len(); i, rep = i+1, within.repeated {
			l.shred(v.Elem, route, s.Off()+i, within, rep)
		}
		return
	}
	if l.defs = append(l.defs, at.defined); l.most.repeated > 0 {
		l.reps = append(l.reps, rep)
	}
}

func (l *leafWriter) addPlain(v *batch.Vector) {
	l.values = appendPlain(l.values, v, l.physical)
	l.bounds.add(v)
}

func (l *leafWriter) index(v *batch.Vector, s *scratch) {
	if l.keys == nil {
		l.keys = batch.NewKeys([]batch.Type{v.Type})
	}
	cols := []*batch.Vector{v}
	s.hashes = batch.Hash(s.hashes, cols, v.Len())
	s.ids = l.keys.Insert(s.ids, cols, s.hashes)
	l.ids = append(batch.Reserve(l.ids, len(s.ids)), s.ids...)
}

// dictionaryIsTooLarge guesses, before the group has ended, whether over a quarter of its values will be distinct.
func (l *leafWriter) dictionaryIsTooLarge() bool {
	const enoughValues, enoughBytes = 8192, 1 << 20
	distinct, values := l.keys.Len(), len(l.ids)
	return distinct > max(values, groupRows)/4 || distinct > values*3/4 && (values >= enoughValues || len(l.keys.Cols[0].Data) >= enoughBytes)
}

func (l *leafWriter) dropDictionary() {
	l.addPlain(l.gather(l.keys.Cols[0], l.ids))
	l.indexed, l.ids = false, l.ids[:0]
}

func textBytes(v *batch.Vector) (n int) {
	for _, s := range v.Spans {
		n += s.Len()
	}
	return n
}
