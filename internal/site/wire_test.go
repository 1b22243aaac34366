package site

import (
	"bytes"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

func TestAParcelSurvivesOnlyWhole(t *testing.T) {
	p, body := newPacker(false), bytes.Repeat([]byte("abcdefg"), 300)
	parts := pieces(p.pack(hello{Miners: 3}, body), 0, 0)
	join := func(parts ...[]byte) (got []byte, head hello, err error) {
		var whole assembly
		err = batch.ErrCorrupt
		for _, piece := range parts {
			if parcel := whole.add(piece); parcel != nil {
				got, err = p.unpack(parcel, &head)
			}
		}
		return got, head, err
	}
	if got, head, err := join(slices.Concat(parts[:2], parts)...); err != nil || head.Miners != 3 || !bytes.Equal(got, body) {
		t.Errorf("after a parcel that was broken off: %v, %v", head, err)
	}
	for i := range parts {
		if _, _, err := join(slices.Delete(slices.Clone(parts), i, i+1)...); err == nil {
			t.Errorf("the loss of piece %d went unseen", i)
		}
	}
	parcel := p.pack(nil, nil)
	parcel[0]++
	_, err := p.unpack(parcel, nil)
	wantError(t, err, "version 2 of the protocol")
}

func FuzzDecoders(f *testing.F) {
	var e batch.Encoder
	q := &mine.Question{Names: []string{"a", "b"}, Find: &mine.Query{MinCount: 2}}
	q.Count.Append(0, 1)
	agg.EncodeQuestion(&e, q)
	p := newPacker(true)
	f.Add(e.Buf)
	f.Add(p.pack(request{Ask: askRound}, make([]byte, 1000)))
	f.Add(encodeBlocks([]*block{{ID: 5, Rows: 9}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = p.unpack(data, new(request))
		_, _ = decodeBlocks(data)
		_, _ = sheet{questions: []*mine.Question{{Among: true, Names: q.Names}}}.decodeAnswers(data)
		d := &batch.Decoder{Buf: data}
		if q := agg.DecodeQuestion(d); d.Err == nil && slices.ContainsFunc(q.Count.Items, func(x mine.Label) bool { return x >= mine.Label(len(q.Names)) }) {
			t.Errorf("a set has an item with no name: %+v", q)
		}
	})
}
