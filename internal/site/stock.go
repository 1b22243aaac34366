package site

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
)

// A stock is all that a share has stored. It is written whole and after the blocks that it
// names, so after a crash each row is either in one block or after Position, never both.
type stock struct {
	Position      int64 // in the stream's log
	First, Newest int64
	Horizon       horizon
	Last          int64    // the highest ID so far
	blocks        []*block // in order of pane; the slice is replaced, never changed
}

const stockName = "stock"

// stockHead is a stock as it is stored, with its blocks in the body.
type stockHead struct {
	stock
	Define *engine.Global
}

func (b *block) numbers() []*int64 {
	return []*int64{&b.Enter, &b.Leave, &b.Version, &b.ID, &b.Count, &b.Parcel}
}

func encodeBlocks(blocks []*block) []byte {
	var e batch.Encoder
	before := new(block)
	for _, b := range blocks {
		for i, x := range b.numbers() {
			e.Int(*x - *before.numbers()[i])
		}
		e.Int(int64(b.At))
		e.Int(int64(b.Summary))
		e.Int(int64(b.Rows))
		before = b
	}
	return e.Buf
}

func decodeBlocks(body []byte) (blocks []*block, err error) {
	d, b := batch.Decoder{Buf: body}, block{}
	for len(d.Buf) > 0 {
		for _, x := range b.numbers() {
			*x += d.Int()
		}
		b.At, b.Summary, b.Rows = int(d.Int()), int(d.Int()), int(d.Int())
		blocks = append(blocks, new(b))
	}
	return blocks, d.Err
}
