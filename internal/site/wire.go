package site

import (
	"encoding/json"
	"errors"
	"fmt"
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
	worthCompressing = 256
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
			e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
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
		parcel, packing = p.encoder().EncodeAll(parcel[parcelHeader:], make([]byte, parcelHeader)), compressed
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
