package parquet

import (
	"bytes"
	"io"
)

// page is the values of one that are yet to be cut. They are in PLAIN encoding, unless they are indexes.
type page struct {
	left    int
	r       io.ReaderAt
	at, end int64  // in r
	held    []byte // what r reads, unless that is the file

	dictionary *values
	indexes    runs
}

func plainPage(held []byte, values int) *page {
	return &page{left: values, r: bytes.NewReader(held), end: int64(len(held)), held: held}
}

// read fills dst with the next bytes.
func (p *page) read(dst []byte) {
	if int64(len(dst)) > p.end-p.at {
		panic(shortPage)
	}
	mustRead(p.r, dst, p.at)
	p.at += int64(len(dst))
}
