package engine

import (
	"io"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/op"
)

// Encode returns an Output that writes each result to w, in one of the formats
// of format.NewEncoder or as Parquet. Rows are encoded in parallel.
func Encode(w io.Writer, name string) Output {
	if name == format.Parquet {
		return encodeParquet(w)
	}
	return func(r Result) (Sink, error) {
		if len(r.Fields) == 0 { // SELECT * of an empty file
			return nothing{}, nil
		}
		e, err := format.NewEncoder(name, r.Fields, r.Zone)
		if err != nil {
			return nil, err
		}
		return &encoding{Result: r, w: w, name: name, pending: e.Header(nil)}, nil
	}
}

type nothing struct{ op.Discard }

func (nothing) Flush() error { return nil }

type encoding struct {
	Result
	w       io.Writer
	name    string
	pending []byte // small pieces, gathered into one write
}

const writeSize = 32 << 10

func (s *encoding) Lane() op.Lane {
	e, _ := format.NewEncoder(s.name, s.Fields, s.Zone) // it worked for the header
	e.OmitLastZero = s.Revision
	return &encodeLane{encoding: s, encoder: e}
}

func (*encoding) End(op.Step) error { return nil }

func (s *encoding) Flush() (err error) {
	if len(s.pending) > 0 {
		_, err = s.w.Write(s.pending)
	}
	s.pending = s.pending[:0]
	return err
}

type encodeLane struct {
	*encoding
	encoder *format.Encoder
	text    []byte
}

func (l *encodeLane) Prepare(b *batch.Batch) error {
	l.text = l.encoder.Append(l.text[:0], b)
	return nil
}

func (l *encodeLane) Commit() error {
	if len(l.text) < writeSize {
		if l.pending = append(l.pending, l.text...); len(l.pending) < writeSize {
			return nil
		}
		return l.Flush()
	}
	if err := l.Flush(); err != nil {
		return err
	}
	_, err := l.w.Write(l.text)
	return err
}
