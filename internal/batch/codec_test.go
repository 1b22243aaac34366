package batch_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

type pair struct {
	A int64
	B float64
}

// everything has one of each thing that a codec takes.
type everything struct {
	n      int
	x      float64
	ok     bool
	word   uint64
	name   string
	pairs  []pair
	lists  [][]int32
	coded  []int64
	keys   *batch.Keys
	blocks *batch.Blocks
}

var rowTypes = []batch.Type{batch.Text.Type(), batch.ArrayOf(batch.Float.Type()), batch.Interval.Type()}

func blank() *everything {
	return &everything{keys: batch.NewKeys(rowTypes), blocks: batch.NewBlocks(rowTypes)}
}

func someRows(n int) *batch.Batch {
	rows := [][]any{{nil, nil, nil}}
	for i := range n {
		rows = append(rows, []any{string(rune('a' + i)), []any{float64(i), nil}, batch.Period{Days: int64(i)}})
	}
	return batch.Of(rowTypes, rows)
}

func filled(n int) *everything {
	e := blank()
	e.n, e.x, e.ok, e.word, e.name, e.lists = -n, 0.1, true, 1<<63, "name", [][]int32{{1, 2}, {3}}
	for i := range n {
		e.pairs, e.coded = append(e.pairs, pair{int64(i), float64(i)}), append(e.coded, int64(i*i))
	}
	rows := someRows(min(n, 3000))
	e.keys.Insert(nil, rows.Cols, batch.Hash(nil, rows.Cols, rows.Len))
	e.keys.Delete([]int32{1})
	e.blocks.Append(rows)
	return e
}

func (e *everything) Persist(c *batch.Codec) {
	c.Int(&e.n)
	c.Float(&e.x)
	c.Bool(&e.ok)
	c.Uint64(&e.word)
	c.Text(&e.name)
	batch.Flat(c, &e.pairs)
	batch.Each(c, &e.lists, func(list *[]int32) { batch.Flat(c, list) })
	c.Encoded(c.Count(len(e.coded)), func(enc *batch.Encoder, i int) { enc.Int(e.coded[i]) }, func(d *batch.Decoder, _ int) { e.coded = append(e.coded, d.Int()) })
	e.keys.Persist(c)
	e.blocks.Persist(c)
}

// writes keeps each Write apart.
type writes [][]byte

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, slices.Clone(p))
	return len(p), nil
}

func save(tb testing.TB, p batch.Persister) (w writes) {
	c := batch.Saving(&w)
	if p.Persist(c); c.Close() != nil {
		tb.Fatal(c.Err())
	}
	return w
}

func load(p batch.Persister, data []byte) error {
	c := batch.Loading(bytes.NewReader(data))
	p.Persist(c)
	return c.Close()
}

func TestLoadUndoesSave(t *testing.T) {
	for _, n := range []int{2, 1500, 100_000} {
		want, got := filled(n), blank()
		saved := save(t, want)
		if err := load(got, slices.Concat(saved...)); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(save(t, got), saved) || got.name != want.name || got.n != want.n || !slices.Equal(got.pairs, want.pairs) || !slices.Equal(got.coded, want.coded) {
			t.Fatalf("%d: the loaded state differs", n)
		}
		rows := someRows(3100)
		hashes := batch.Hash(nil, rows.Cols, rows.Len)
		if !slices.Equal(got.keys.Insert(nil, rows.Cols, hashes), want.keys.Insert(nil, rows.Cols, hashes)) {
			t.Fatalf("%d: the loaded keys give other ids", n)
		}
		a, b := batch.New(rowTypes), batch.New(rowTypes)
		got.blocks.Gather(a, got.blocks.Rows(nil))
		want.blocks.Gather(b, want.blocks.Rows(nil))
		if a.Len != b.Len || batch.CompareRows(make([]batch.Order, 3), a.Cols, a.Len-1, b.Cols, b.Len-1) != 0 {
			t.Fatalf("%d: the loaded rows differ", n)
		}
	}
}

func TestALargeSliceIsOneLittleEndianWrite(t *testing.T) {
	e := filled(5000)
	want, _ := binary.Append(nil, binary.LittleEndian, e.pairs)
	if !slices.ContainsFunc(save(t, e), func(p []byte) bool { return bytes.Equal(p, want) }) {
		t.Error("no Write is just the slice")
	}
}

func TestAViewIsSavedWithoutWhatItShares(t *testing.T) {
	rows, view, loaded := someRows(3000), batch.New(rowTypes), batch.New(rowTypes)
	view.Gather(rows, []int32{7, 0})
	saved := slices.Concat(save(t, view)...)
	if err := load(loaded, saved); err != nil || len(saved) > 300 || batch.CompareRows(make([]batch.Order, 3), loaded.Cols, 0, rows.Cols, 7) != 0 {
		t.Errorf("%d bytes, error %v, first value %v", len(saved), err, loaded.Cols[0].Value(0))
	}
}

func TestAnyDamageIsNoticed(t *testing.T) {
	good := slices.Concat(save(t, filled(1500))...)
	for at := 0; at < len(good); at += 1 + at/20 {
		bad := slices.Clone(good)
		bad[at] ^= 0x40
		for _, data := range [][]byte{bad, good[:at], slices.Concat(good, good[:at+1])} {
			if err := load(blank(), data); !errors.Is(err, batch.ErrCorrupt) {
				t.Fatalf("damage at %d of %d gives %v", at, len(good), err)
			}
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(slices.Concat(save(f, filled(3))...))
	f.Fuzz(func(t *testing.T, data []byte) {
		if e := blank(); load(e, data) == nil && !bytes.Equal(slices.Concat(save(t, e)...), data) {
			t.Error("what was loaded is saved differently")
		}
	})
}
