package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// version is that of the stored format.
const version = 1

// Damage is the error for stored bytes that are not as they were written.
type Damage struct {
	Path   string
	Offset int64
	Cause  string
}

// Error implements error.
func (d *Damage) Error() string {
	return fmt.Sprintf("%s is damaged at byte %d: %s; restore the data folder from a backup", d.Path, d.Offset, d.Cause)
}

func checksum(seed uint32, p []byte) uint32 {
	return crc32.Update(seed, crc32.MakeTable(crc32.Castagnoli), p)
}

// seal frames a body with a magic word, the version and a checksum.
func seal(magic string, body []byte) []byte {
	p := append(binary.LittleEndian.AppendUint32([]byte(magic), version), body...)
	return binary.LittleEndian.AppendUint32(p, checksum(0, p))
}

// unseal undoes seal for bytes found at an offset of a file.
func unseal(magic string, p []byte, path string, offset int64) (*fields, error) {
	start, end := len(magic)+4, len(p)-4
	if end < start || string(p[:len(magic)]) != magic {
		return nil, &Damage{path, offset, "it does not start with " + magic}
	}
	if v := binary.LittleEndian.Uint32(p[len(magic):]); v > version {
		return nil, fmt.Errorf("%s has format version %d, and this riffle reads only up to %d; use a newer riffle", path, v, version)
	}
	if checksum(0, p[:end]) != binary.LittleEndian.Uint32(p[end:]) {
		return nil, &Damage{path, offset, "the checksum is wrong"}
	}
	return &fields{rest: p[start:end]}, nil
}

// fields reads what appendNumbers wrote. Past the end it gives zeros, and is short.
type fields struct {
	rest  []byte
	short bool
}

func appendNumbers(p []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		p = binary.AppendUvarint(p, uint64(n))
	}
	return p
}

func (f *fields) number() int64 {
	n, size := binary.Uvarint(f.rest)
	if size <= 0 || int64(n) < 0 {
		f.rest, f.short = nil, true
		return 0
	}
	f.rest = f.rest[size:]
	return int64(n)
}

// count reads a number of things that each take a byte or more.
func (f *fields) count() int {
	n := f.number()
	if n > int64(len(f.rest)) {
		f.rest, f.short = nil, true
		return 0
	}
	return int(n)
}

func (f *fields) bytes(n int) []byte {
	if n > len(f.rest) {
		f.rest, f.short = nil, true
		return make([]byte, n)
	}
	p := f.rest[:n:n]
	f.rest = f.rest[n:]
	return p
}

// readAt fills p with bytes that the file is known to have held.
func readAt(file File, path string, p []byte, offset int64) error {
	n, err := file.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return &Damage{path, offset + int64(n), "it ends too soon"}
	}
	return err
}
