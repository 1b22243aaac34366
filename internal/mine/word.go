package mine

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

const (
	// The key of a word of up to shortWord bytes is those bytes below its
	// length. That of a longer one is its hash with longKey set.
	shortWord = 7
	longKey   = 1 << 63
)

// shortKey returns the key of the first n of eight bytes.
func shortKey(bytes []byte, n uint64) uint64 {
	return binary.LittleEndian.Uint64(bytes)&(1<<(8*n%64)-1) | n<<56
}

func wordKey(word []byte) uint64 {
	if len(word) > shortWord {
		return xxh3.Hash(word) | longKey
	}
	var padded [8]byte
	return shortKey(padded[:], uint64(copy(padded[:], word)))
}
