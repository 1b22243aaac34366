package site

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/batch"
)

// protocol is the version of everything that sites send each other or store.
const protocol = 1

// The ways in which a parcel's content is packed.
const (
	plain byte = iota
	compressed
)

const (
	worthCompressing = 128
	parcelHeader     = 10 // the protocol, the packing and a checksum
)

// A packer makes and opens parcels: a head in JSON and a body of bytes, under a version and a checksum.
type packer struct {
	encoder func() *zstd.Encoder // nil where bytes cost less than time
	decoder func() *zstd.Decoder
}

func newPacker(compress bool) packer {
	p := packer{decoder: sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(4<<30)) // the options are valid
		return d
	})}
	if compress {
		p.encoder = sync.OnceValue(func() *zstd.Encoder {
			e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithAllLitEntropyCompression(true),
				zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
			return e
		})
	}
	return p
}

// pack returns a parcel. The head is of a type that JSON can hold.
func (p packer) pack(head any, body []byte) []byte {
	text, err := json.Marshal(head)
	if err != nil {
		panic(err)
	}
	e := batch.Encoder{Buf: make([]byte, parcelHeader, parcelHeader+len(text)+len(body)+8)}
	e.Bytes(text)
	parcel, packing := append(e.Buf, body...), plain
	if p.encoder != nil && len(parcel) >= worthCompressing {
		if smaller := p.encoder().EncodeAll(parcel[parcelHeader:], make([]byte, parcelHeader)); len(smaller) < len(parcel) {
			parcel, packing = smaller, compressed
		}
	}
	e.Buf = append(parcel[:0], protocol, packing)
	e.Uint64(xxh3.HashSeed(parcel[parcelHeader:], uint64(packing)))
	return parcel
}

var errProtocol = errors.New("run the same release of riffle at every site and miner")

// unpack fills in the head of a parcel, unless that is nil, and returns its body.
func (p packer) unpack(parcel []byte, head any) (body []byte, err error) {
	if len(parcel) < parcelHeader {
		return nil, batch.ErrCorrupt
	}
	if parcel[0] != protocol {
		return nil, fmt.Errorf("it has version %d of the protocol between sites, and this is version %d; %w", parcel[0], protocol, errProtocol)
	}
	d := batch.Decoder{Buf: parcel[2:]}
	if sum := d.Uint64(); sum != xxh3.HashSeed(d.Buf, uint64(parcel[1])) {
		return nil, batch.ErrCorrupt
	}
	if parcel[1] == compressed {
		if d.Buf, err = p.decoder().DecodeAll(d.Buf, nil); err != nil {
			return nil, err
		}
	}
	if text := d.Bytes(); d.Err == nil && head != nil {
		return d.Buf, json.Unmarshal(text, head)
	}
	return d.Buf, d.Err
}

// The marks on the first byte of a piece of a parcel.
const (
	firstPiece byte = 1 << iota
	lastPiece
)

// pieces cuts a parcel into messages that a server with this limit takes, each with its marks and these.
func pieces(parcel []byte, maxPayload int64, marks byte) (all [][]byte) {
	size := max(int(maxPayload)-1024, 256) // headers count too
	for at := 0; at < len(parcel); at += size {
		all = append(all, append([]byte{marks}, parcel[at:min(at+size, len(parcel))]...))
	}
	all[0][0] |= firstPiece
	all[len(all)-1][0] |= lastPiece
	return all
}

// assembly joins pieces. A parcel that was broken off is forgotten when the next starts.
type assembly []byte

// add takes a piece, and returns the parcel if that was its last.
func (a *assembly) add(piece []byte) (parcel []byte) {
	switch {
	case len(piece) < 2:
	case piece[0]&firstPiece != 0:
		*a = piece[1:len(piece):len(piece)]
	case *a != nil:
		*a = append(*a, piece[1:]...)
	}
	if len(piece) > 1 && piece[0]&lastPiece != 0 {
		parcel, *a = *a, nil
	}
	return parcel
}

func encodeRows(b *batch.Batch) []byte {
	var e batch.Encoder
	e.Batch(b)
	return e.Buf
}

// decodeRows returns rows whose texts are views of the bytes.
func decodeRows(data []byte, types []batch.Type) (*batch.Batch, error) {
	b, d := batch.New(types), batch.Decoder{Buf: data}
	d.Batch(b)
	return b, d.Err
}

func hasWords(t batch.Type) bool { return t.Kind == batch.Array && t.Elem.Kind == batch.Text }

// encodeResult writes rows with each distinct word of a column of arrays once, since itemsets repeat few items.
func encodeResult(e *batch.Encoder, b *batch.Batch) {
	numbered := &batch.Batch{Len: b.Len, Cols: slices.Clone(b.Cols)}
	for i, col := range b.Cols {
		if hasWords(col.Type) {
			own, words := batch.NewVector(col.Type), batch.NewKeys([]batch.Type{*col.Type.Elem})
			own.AppendRange(col, 0, b.Len)
			ids := batch.NewVector(batch.Int.Type())
			for _, id := range number(words, []*batch.Vector{own.Elem}, own.Elem.Len()) {
				ids.Ints = append(ids.Ints, int64(id))
			}
			numbered.Cols[i] = &batch.Vector{Type: batch.ArrayOf(ids.Type), Nulls: own.Nulls, Spans: own.Spans, Elem: ids}
			own = batch.NewVector(*col.Type.Elem)
			own.Append(words.Cols[0], words.IDs(nil))
			e.Bytes(encodeRows(&batch.Batch{Len: words.Len(), Cols: []*batch.Vector{own}}))
		}
	}
	e.Bytes(encodeRows(numbered))
}

func decodeResult(d *batch.Decoder, types []batch.Type) (*batch.Batch, error) {
	numbered, words := slices.Clone(types), make([]*batch.Batch, len(types))
	for i, t := range types {
		if hasWords(t) {
			var err error
			if words[i], err = decodeRows(d.Bytes(), []batch.Type{*t.Elem}); err != nil {
				return nil, err
			}
			numbered[i] = batch.ArrayOf(batch.Int.Type())
		}
	}
	b, err := decodeRows(d.Bytes(), numbered)
	for i, col := range b.Cols {
		if words[i] == nil || err != nil {
			continue
		}
		ids := make([]int32, len(col.Elem.Ints))
		for k, id := range col.Elem.Ints {
			if ids[k] = int32(id); uint64(id) >= uint64(words[i].Len) {
				return nil, batch.ErrCorrupt
			}
		}
		col.Type, col.Elem = types[i], batch.NewVector(*types[i].Elem)
		col.Elem.Gather(words[i].Cols[0], ids)
	}
	return b, err
}
