package agg

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

func TestSlotsOfOneBatchStayApart(t *testing.T) {
	eachSubject(t, func(s *subject) {
		state, held := s.New(), make([][][]any, 4)
		for size := 1; size <= len(held); size++ {
			state.Grow(size)
			rows := s.rows(30)
			slots := make([]int32, len(rows))
			for i, row := range rows {
				slots[i] = s.random.Int32N(int32(size))
				held[slots[i]] = append(held[slots[i]], row)
			}
			must(s, state.Add(slots, batchtest.Columns(s.Args, rows)))
		}
		s.check(state, held...)
	})
}

func TestMergeEqualsAdd(t *testing.T) {
	eachSubject(t, func(s *subject) {
		state, held := s.filled(3, 2)
		for _, pair := range [][2]int32{{0, 1}, {3, 2}, {1, 4}} {
			state.Merge(pair[:1], pair[1:])
			held[pair[0]] = slices.Concat(held[pair[0]], held[pair[1]])
		}
		more := s.rows(5)
		s.add(state, 3, more)
		held[3] = append(held[3], more...)
		s.check(state, held...)
	})
}

func TestMergesChainWithinOneCall(t *testing.T) {
	eachSubject(t, func(s *subject) {
		state, held := s.filled(3, 1)
		to, from := []int32{1, 0, 3, 3, 2}, []int32{2, 1, 0, 2, 1}
		state.Merge(to, from)
		for i, slot := range to {
			held[slot] = slices.Concat(held[slot], held[from[i]])
		}
		s.check(state, held...)
	})
}

func TestDecodeUndoesEncode(t *testing.T) {
	eachSubject(t, func(s *subject) {
		state, held := s.filled(2, 1)
		restored := grown(s.Aggregate, 3)
		d := batch.Decoder{Buf: slices.Concat(encoded(state, 2), encoded(state, 1), encoded(state, 0))}
		for slot := range int32(3) {
			restored.Decode(&d, slot)
		}
		if d.Err != nil || len(d.Buf) > 0 {
			s.Fatalf("error %v, with %d bytes left", d.Err, len(d.Buf))
		}
		s.check(restored, nil, held[1], held[0])
		restored.Merge([]int32{1}, []int32{2})
		s.add(restored, 2, held[1])
		s.check(restored, nil, slices.Concat(held[1], held[0]), slices.Concat(held[0], held[1]))
	})
}

// useBytes decodes any bytes and, if they are accepted, puts the slot to every use.
func useBytes(a *Aggregate, data []byte) error {
	state, d := grown(a, 2), batch.Decoder{Buf: data}
	if state.Decode(&d, 0); d.Err == nil {
		state.Merge([]int32{1}, []int32{0})
		_, _ = results(a, state, 0, 1) // an error is as good as a result
		encoded(state, 1)
	}
	state.Clear([]int32{0, 1})
	return d.Err
}

func TestCorruptBytesFailWithoutPanic(t *testing.T) {
	eachSubject(t, func(s *subject) {
		state := grown(s.Aggregate, 1)
		s.add(state, 0, s.draw(4))
		good := encoded(state, 0)
		for range 12 {
			at := s.random.IntN(len(good))
			if useBytes(s.Aggregate, good[:at]) == nil {
				s.Fatalf("the first %d of %d bytes were accepted", at, len(good))
			}
			bad := slices.Clone(good)
			bad[at] = byte(s.random.Uint32())
			_ = useBytes(s.Aggregate, bad) // a changed value can be a valid one
		}
	})
}

func TestSubtractUndoesMerge(t *testing.T) {
	eachSubject(t, func(s *subject) {
		state, held := s.filled(4, 1)
		window, ok := state.(Subtracter)
		if !ok {
			return
		}
		window.Merge([]int32{4, 4, 4}, []int32{0, 1, 2})
		window.Subtract([]int32{4}, []int32{0})
		window.Merge([]int32{4}, []int32{3})
		held[4] = slices.Concat(held[1:4]...)
		s.check(state, held...)
		window.Subtract([]int32{4, 4, 4}, []int32{1, 2, 3})
		held[4] = nil
		s.check(state, held...)
	})
}

// without returns rows less the earliest equal of each row in gone.
func without(rows, gone [][]any) [][]any {
	rows = slices.Clone(rows)
	for _, row := range gone {
		at := indexOf(rows, row)
		rows = slices.Delete(rows, at, at+1)
	}
	return rows
}

// some returns a random part of rows, in random order.
func (s *subject) some(rows [][]any) [][]any {
	rows = slices.Clone(rows)
	s.random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows[:s.random.IntN(len(rows)+1)]
}

func TestRetractUndoesAdd(t *testing.T) {
	eachSubject(t, func(s *subject) {
		if !s.call.Signed {
			return
		}
		state := grown(s.Aggregate, 1)
		var held [][]any
		for round := range 6 {
			rows, times := s.rows(12), 1+round%3
			s.addSigned(state, 0, rows, int64(times))
			s.addSigned(state, 0, s.rows(2), 0)
			for _, row := range rows {
				held = append(held, slices.Repeat([][]any{row}, times)...)
			}
			gone := s.some(held)
			s.addSigned(state, 0, gone, -1)
			held = without(held, gone)
			s.check(state, held)
		}
		s.addSigned(state, 0, held, -1)
		s.check(state, nil)
	})
}

func TestRetractionMeetsItsRowInAMerge(t *testing.T) {
	eachSubject(t, func(s *subject) {
		if !s.call.Signed {
			return
		}
		state, held := s.filled(1, 3)
		gone := s.some(held[0])
		s.addSigned(state, 3, gone, -1)
		state.Decode(&batch.Decoder{Buf: encoded(state, 3)}, 1)
		state.Merge([]int32{2, 2, 1}, []int32{0, 1, 0})
		left := without(held[0], gone)
		s.check(state, held[0], left, left)
	})
}

func TestClearedSlotsAreAsNew(t *testing.T) {
	eachSubject(t, func(s *subject) {
		state, held := s.filled(3, 0)
		for _, cleared := range [][]int32{{1}, {2, 0}, {0, 1, 2}} {
			state.Clear(cleared)
			for _, slot := range cleared {
				held[slot] = nil
			}
			s.check(state, held...)
			for _, slot := range cleared {
				held[slot] = s.rows(10)
				s.add(state, slot, held[slot])
			}
		}
		s.check(state, held...)
	})
}

func TestRecyclingKeepsMemoryFlat(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many rows")
	}
	eachSubject(t, func(s *subject) {
		state, _ := s.filled(1, 2)
		args, slots := batchtest.Columns(s.Args, s.draw(30)), repeat(nil, 1, 30)
		var peaks [2]int
		for round := range 200 {
			must(s, state.Add(slots, args))
			state.Merge([]int32{2}, []int32{1})
			late := bit(round >= 30)
			peaks[late] = max(peaks[late], state.Bytes())
			state.Clear([]int32{1, 2})
		}
		if peaks[1] > 3*peaks[0]+2048 {
			s.Fatalf("grew from %d to %d bytes", peaks[0], peaks[1])
		}
	})
}

func TestReadingChangesNothing(t *testing.T) {
	eachSubject(t, func(s *subject) {
		state, held := s.filled(2, 0)
		before := encoded(state, 0)
		var readers sync.WaitGroup
		for range 1 + bit(s.Columns == nil) {
			readers.Go(func() {
				if _, err := results(s.Aggregate, state, 1, 0, 0); err != nil {
					s.Error(err)
				}
			})
		}
		readers.Wait()
		if !slices.Equal(before, encoded(state, 0)) {
			s.Fatal("the state changed")
		}
		s.check(state, held...)
	})
}

func TestResultReusesItsVector(t *testing.T) {
	eachSubject(t, func(s *subject) {
		if s.Columns != nil {
			return
		}
		state, held := s.filled(2, 1)
		out := batch.NewVector(s.Type)
		for _, slots := range [][]int32{{2, 0, 1}, {1}, {}, {0, 2, 0, 1}} {
			must(s, state.(Scalar).Result(out, slots))
			want := make([]any, len(slots))
			for i, slot := range slots {
				want[i] = s.naive(held[slot])
			}
			if got := batchtest.ValuesOf(out); !slices.EqualFunc(got, want, s.agree) {
				s.Fatalf("slots %v give %v, want %v", slots, got, want)
			}
		}
	})
}

func liveHeap() int {
	runtime.GC()
	runtime.GC() // pools are emptied in two steps
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func TestBytesAreNearTheRealOnes(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many rows")
	}
	const groups = 4000
	slots := batch.Iota(nil, 0, groups)
	seen := map[string]bool{}
	eachSubject(t, func(s *subject) {
		kind := fmt.Sprintf("%T %v %t", s.New(), s.Args, s.Ordered)
		if seen[kind] {
			return
		}
		seen[kind] = true
		few, args := batchtest.Columns(s.Args, s.draw(64)), batch.NewVectors(s.Args)
		rows := make([]int32, groups)
		for i := range rows {
			rows[i] = int32(i % 64)
		}
		before, state := liveHeap(), grown(s.Aggregate, groups)
		for at := 0; at < groups; at += 200 {
			must(s, state.Add(slots[at:at+200], gatherAll(args, few, rows[at:at+200])))
		}
		if used, reported := liveHeap()-before, state.Bytes(); reported < used*3/4-8192 || reported > used*5/4+8192 {
			s.Fatalf("reports %d bytes and holds %d", reported, used)
		}
		runtime.KeepAlive([]any{args, few, rows})
	})
}

// A call either is refused, or works on values of the types that it asks for.
func TestEveryTypeIsTakenOrRefused(t *testing.T) {
	for _, f := range Functions() {
		example := f.Examples()[len(f.Examples())-1]
		for _, typ := range batchtest.Types() {
			for _, signed := range []bool{false, true} {
				c := example
				c.Args, c.Signed = slices.Repeat([]batch.Type{typ}, len(c.Args)), signed
				a, err := Resolve(f, c)
				if err != nil {
					if typ.Kind == batch.Null || typ.Kind == batch.JSON {
						t.Errorf("%s(%s): %v", f.Name, typ, err)
					}
					continue
				}
				t.Run(fmt.Sprintf("%s(%s),signed=%t", f.Name, typ, signed), func(t *testing.T) {
					s := &subject{t, a, c, a, batchtest.New(1)}
					state, held := s.filled(2, 1)
					s.check(state, held...)
				})
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	var all []*Aggregate
	for _, fn := range Functions() {
		for _, c := range fn.Examples() {
			a := resolve(f, fn.Name, c)
			all = append(all, a)
			// A replay would spend the time on the huge counts that the fuzzer finds.
			if c.Signed = true; a.choice != nil || fn.Name == "sum" || fn.Name == "corr" {
				all = append(all, resolve(f, fn.Name, c))
			}
		}
	}
	for i, a := range all {
		state := grown(a, 1)
		must(f, state.Add(make([]int32, 3), batchtest.Columns(a.Args, drawRows(a, batchtest.New(1), 3))))
		f.Add(uint(i), encoded(state, 0))
	}
	f.Fuzz(func(_ *testing.T, i uint, data []byte) { _ = useBytes(all[i%uint(len(all))], data) })
}

func TestAQueueGivesTheRowsThatRemain(t *testing.T) {
	text, none := callOn(batch.Text), Param{Type: batch.Text.Type(), Value: ""}
	for i, c := range []Call{text, text, text.with("separator", none), callOn(batch.Float)} {
		name := []string{"array_agg", "string_agg", "string_agg", "wavelet"}[i]
		plain := resolve(t, name, c)
		c.Signed, c.Queued = true, true
		s := &subject{t, resolve(t, name, c), c, plain, batchtest.New(uint64(i))}
		state, held := grown(s.Aggregate, 2), make([][][]any, 2)
		for range 60 {
			slot := s.random.Int32N(2)
			rows := s.rows(1 << s.random.IntN(10))
			s.addSigned(state, slot, rows, 1)
			held[slot] = append(held[slot], rows...)
			gone := max(len(held[slot])-s.random.IntN(1<<s.random.IntN(10)), 0)
			s.addSigned(state, slot, held[slot][:gone], -1)
			held[slot] = held[slot][gone:]
			if s.random.IntN(8) == 0 {
				state = s.reloaded(state, 2)
			}
			s.check(state, held...)
		}
	}
}
