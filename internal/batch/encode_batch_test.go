package batch_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

func TestBatchesSurviveEncoding(t *testing.T) {
	eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
		for _, n := range []int{0, 1, 2, 9, 40} {
			skipped, m := draw(random, typ, n), draw(random, typ, n)
			b := &batch.Batch{Len: n, Cols: []*batch.Vector{skipped.Vector, m.Vector}}
			for i := range n {
				b.Diff = append(b.Diff, int64(i)<<n-3)
			}
			var e batch.Encoder
			e.Batch(b)
			got, d := &batch.Batch{Cols: []*batch.Vector{nil, batch.NewVector(typ)}}, batch.Decoder{Buf: e.Buf}
			if d.Batch(got); d.Err != nil || len(d.Buf) > 0 || got.Len != n || !slices.Equal(got.Diff, b.Diff) {
				t.Fatalf("error %v, %d bytes left, %d rows, diff %v", d.Err, len(d.Buf), got.Len, got.Diff)
			}
			modelled{got.Cols[1], m.want}.check(t, "decoding")
			for cut := range e.Buf {
				d := batch.Decoder{Buf: e.Buf[:cut]}
				if d.Batch(got); !errors.Is(d.Err, batch.ErrCorrupt) {
					t.Fatalf("%d of %d bytes give error %v", cut, len(e.Buf), d.Err)
				}
			}
		}
	})
}

func FuzzDecodeBatch(f *testing.F) {
	types := batchtest.Types()
	for i, typ := range types {
		var e batch.Encoder
		e.Batch(&batch.Batch{Len: 3, Cols: []*batch.Vector{draw(batchtest.New(1), typ, 3).Vector}})
		f.Add(uint(i), e.Buf)
	}
	f.Fuzz(func(t *testing.T, i uint, data []byte) {
		typ := []batch.Type{types[i%uint(len(types))]}
		b, again, d := batch.New(typ), batch.New(typ), batch.Decoder{Buf: data}
		if d.Batch(b); d.Err != nil || b.Bytes() > 1<<16 {
			return
		}
		var e batch.Encoder
		e.Batch(b)
		(&batch.Decoder{Buf: e.Buf}).Batch(again)
		modelled{again.Cols[0], batchtest.ValuesOf(b.Cols[0])}.check(t, "encoding what was decoded")
	})
}
