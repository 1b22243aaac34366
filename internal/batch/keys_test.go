package batch_test

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

// keyModel is what a Keys should hold, by id.
type keyModel map[int32][]any

func (m keyModel) find(row []any) int32 {
	for id, key := range m {
		if batchtest.Compare(key, row) == 0 {
			return id
		}
	}
	return -1
}

// checkKeys runs random operations with hashes that weaken has made to collide.
func checkKeys(t *testing.T, types []batch.Type, random *batchtest.Source, weaken func(uint64) uint64) {
	keys, model, most := batch.NewKeys(types), keyModel{}, 0
	for step := range 60 {
		random.Nulls = step%20 > 8
		rows := random.Rows(types, random.IntN(20))
		cols := batchtest.Columns(types, rows)
		hashes := batch.Hash(nil, cols, len(rows))
		for i, h := range hashes {
			hashes[i] = weaken(h)
		}
		for i, id := range keys.Find(nil, cols, hashes) {
			if want := model.find(rows[i]); id != want {
				t.Fatalf("found %v at %d, want %d", rows[i], id, want)
			}
		}
		var added []int32
		for i, id := range keys.Insert(nil, cols, hashes) {
			if _, taken := model[id]; !taken && model.find(rows[i]) < 0 {
				model[id], added = rows[i], append(added, id)
			}
			if want := model.find(rows[i]); id != want {
				t.Fatalf("inserted %v at %d, want %d", rows[i], id, want)
			}
		}
		if slices.Sort(added); !slices.Equal(added, slices.Sorted(slices.Values(keys.Added()))) {
			t.Fatalf("added %v, want %v", keys.Added(), added)
		}
		most = max(most, len(model))
		gone := slices.DeleteFunc(keys.IDs(nil), func(int32) bool { return random.IntN(5) > 0 })
		keys.Delete(gone)
		for _, id := range gone {
			delete(model, id)
		}
		if step%7 == 6 {
			first := append(gone, added...)
			from, to := keys.Renumber(first)
			if at := slices.IndexFunc(first, func(id int32) bool { return model[id] != nil }); at >= 0 && from[0] != first[at] {
				t.Fatalf("%v are numbered in the order %v", first, from)
			}
			moved := keyModel{}
			for id, key := range model {
				moved[to[id]] = key
			}
			model = moved
		}
		if step%20 == 19 {
			keys.Reset()
			clear(model)
		}
		if !slices.Equal(keys.IDs(nil), slices.Sorted(maps.Keys(model))) || keys.Len() != len(model) || keys.Cap() > most {
			t.Fatalf("holds %v below %d, want %v", keys.IDs(nil), keys.Cap(), model)
		}
		for id, key := range model {
			if got := batchtest.RowOf(keys.Cols, int(id)); !keys.Has(id) || batchtest.Compare(got, key) != 0 {
				t.Fatalf("key %d is %v, want %v", id, got, key)
			}
		}
	}
}

func TestKeysMatchTheModel(t *testing.T) {
	for name, weaken := range map[string]func(uint64) uint64{
		"true hashes":       func(h uint64) uint64 { return h },
		"four tags":         func(h uint64) uint64 { return h & (3 << 62) },
		"one tag":           func(uint64) uint64 { return 0 },
		"runs wrap the end": func(h uint64) uint64 { return h | 0xfffffff0<<32 },
	} {
		t.Run(name, func(t *testing.T) {
			eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
				checkKeys(t, []batch.Type{typ}, random, weaken)
				checkKeys(t, []batch.Type{batch.Int.Type(), typ}, random, weaken)
			})
			checkKeys(t, nil, batchtest.New(1), weaken)
		})
	}
}

// Among this many keys, some share a tag with no help.
func TestManyKeysKeepTheirIDs(t *testing.T) {
	const n, apart = 300_000, 1000
	v := batch.NewVector(batch.Int.Type())
	v.Reset(n)
	for i := range v.Ints {
		v.Ints[i] = int64(i) * apart
	}
	cols, keys := []*batch.Vector{v}, batch.NewKeys([]batch.Type{v.Type})
	hashes := batch.Hash(nil, cols, n)
	ids := keys.Insert(nil, cols, hashes)
	keys.Delete(ids[:n/2])
	for i, id := range keys.Find(nil, cols, hashes) {
		if i < n/2 && id != -1 || i >= n/2 && (id != ids[i] || keys.Cols[0].Ints[id] != int64(i)*apart) {
			t.Fatalf("key %d is at %d", i, id)
		}
	}
	if keys.Len() != n/2 {
		t.Fatalf("%d keys are left", keys.Len())
	}
}

// Whole numbers are looked up by value while they lie close together, and by hash otherwise.
func TestWholeKeysAtAnyDistance(t *testing.T) {
	for name, draw := range map[string]func(random *batchtest.Source, step int) int64{
		"close":   func(r *batchtest.Source, _ int) int64 { return int64(r.IntN(300)) - 150 },
		"rising":  func(r *batchtest.Source, step int) int64 { return int64(40*step + r.IntN(100)) },
		"falling": func(r *batchtest.Source, step int) int64 { return int64(-40*step + r.IntN(100)) },
		"strays": func(r *batchtest.Source, step int) int64 {
			if step%25 == 24 {
				return []int64{math.MinInt64, math.MaxInt64, 1 << 32, 100_000}[r.IntN(4)]
			}
			return int64(r.IntN(50 * (step + 1)))
		},
		"at the end": func(r *batchtest.Source, _ int) int64 { return math.MaxInt64 - int64(r.IntN(100)) },
	} {
		t.Run(name, func(t *testing.T) {
			types, random := []batch.Type{batch.Int.Type()}, batchtest.New(1)
			keys, model := batch.NewKeys(types), map[any]int32{}
			for step := range 150 {
				rows := make([][]any, random.IntN(100))
				for i := range rows {
					if rows[i] = []any{draw(random, step)}; step%3 == 0 && random.IntN(10) == 0 {
						rows[i][0] = nil
					}
				}
				cols := batchtest.Columns(types, rows)
				hashes := batch.Hash(nil, cols, len(rows))
				for i, id := range keys.Find(nil, cols, hashes) {
					if want, known := model[rows[i][0]]; known && id != want || !known && id != -1 {
						t.Fatalf("step %d: found %v at %d", step, rows[i], id)
					}
				}
				for i, id := range keys.Insert(nil, cols, hashes) {
					if want, known := model[rows[i][0]]; known && id != want || batchtest.RowOf(keys.Cols, int(id))[0] != rows[i][0] {
						t.Fatalf("step %d: inserted %v at %d", step, rows[i], id)
					}
					model[rows[i][0]] = id
				}
				if keys.Len() != len(model) || keys.Bytes() > 1<<20 {
					t.Fatalf("step %d: %d keys in %d bytes, want %d", step, keys.Len(), keys.Bytes(), len(model))
				}
				gone := slices.DeleteFunc(keys.IDs(nil), func(int32) bool { return random.IntN(10) > 0 })
				keys.Delete(gone)
				maps.DeleteFunc(model, func(_ any, id int32) bool { return slices.Contains(gone, id) })
				switch {
				case step%60 == 59:
					keys.Reset()
					clear(model)
				case step%7 == 6:
					_, to := keys.Renumber(nil)
					for key, id := range model {
						model[key] = to[id]
					}
				case step%5 == 4:
					keys = reloaded(t, keys, types)
				}
			}
		})
	}
}

func reloaded(t *testing.T, keys *batch.Keys, types []batch.Type) *batch.Keys {
	var saved bytes.Buffer
	loaded, saving := batch.NewKeys(types), batch.Saving(&saved)
	keys.Persist(saving)
	if err := saving.Close(); err != nil {
		t.Fatal(err)
	}
	loading := batch.Loading(&saved)
	loaded.Persist(loading)
	if err := loading.Close(); err != nil {
		t.Fatal(err)
	}
	return loaded
}

// Rows that share their storage, as those of a dictionary do, are hashed and compared once for each span.
func TestTextsOfADictionaryAreKeysLikeAnyOthers(t *testing.T) {
	random, text := batchtest.New(3), batch.Text.Type()
	for _, tagBits := range []uint64{math.MaxUint64, 3 << 62} {
		keys, model := batch.NewKeys([]batch.Type{text}), map[string]int32{}
		for range 20 {
			data, shared, copied := make([]byte, 1+random.IntN(2000)), batch.NewVector(text), batch.NewVector(text)
			for i := range data {
				data[i] = "ab"[random.IntN(2)]
			}
			shared.Reset(2000)
			shared.ShareData(data)
			for i := range shared.Spans {
				at := random.IntN(len(data))
				shared.Spans[i] = batch.SpanOf(at, min(random.IntN(7), len(data)-at))
			}
			copied.AppendRange(shared, 0, shared.Len())
			hashes := batch.Hash(nil, []*batch.Vector{shared}, shared.Len())
			if !slices.Equal(hashes, batch.Hash(nil, []*batch.Vector{copied}, copied.Len())) {
				t.Fatal("the hashes depend on the storage")
			}
			for i := range hashes {
				hashes[i] &= tagBits
			}
			for row, id := range keys.Insert(nil, []*batch.Vector{shared}, hashes) {
				want := string(shared.Text(row))
				if known, ok := model[want]; ok && known != id || string(keys.Cols[0].Text(int(id))) != want {
					t.Fatalf("%q has the id %d", want, id)
				}
				model[want] = id
			}
		}
	}
}
