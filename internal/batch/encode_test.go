package batch_test

import (
	"errors"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

func encodeAll(v *batch.Vector) []byte {
	var e batch.Encoder
	for i := range v.Len() {
		e.Value(v, i)
	}
	return e.Buf
}

func decodeAll(typ batch.Type, n int, data []byte) (*batch.Vector, *batch.Decoder) {
	v, d := batch.NewVector(typ), &batch.Decoder{Buf: data}
	for range n {
		d.Value(v)
	}
	return v, d
}

func TestDecodeUndoesEncodeAndRefusesCutBytes(t *testing.T) {
	eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
		for range 10 {
			m := draw(random, typ, 5)
			data := encodeAll(m.Vector)
			v, d := decodeAll(typ, 5, data)
			if d.Err != nil || len(d.Buf) > 0 {
				t.Fatalf("error %v, with %d bytes left", d.Err, len(d.Buf))
			}
			modelled{v, m.want}.check(t, "decoding")
			for cut := range data {
				if _, d := decodeAll(typ, 5, data[:cut]); !errors.Is(d.Err, batch.ErrCorrupt) {
					t.Fatalf("%d of %d bytes give error %v", cut, len(data), d.Err)
				}
			}
		}
	})
}

func FuzzDecoder(f *testing.F) {
	types := batchtest.Types()
	for i, typ := range types {
		f.Add(uint(i), encodeAll(draw(batchtest.New(1), typ, 3).Vector))
	}
	f.Fuzz(func(t *testing.T, i uint, data []byte) {
		typ := types[i%uint(len(types))]
		v, _ := decodeAll(typ, 3, data)
		again, _ := decodeAll(typ, 3, encodeAll(v))
		modelled{again, batchtest.ValuesOf(v)}.check(t, "encoding what was decoded")
	})
}
