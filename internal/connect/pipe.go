package connect

import (
	"bytes"
	"errors"
	"io"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/format"
)

// pipe is the state of input that can be read once.
type pipe struct {
	more    supply
	stop    func()
	chunk   int        // the least size of a chunk
	closer  io.Closer  // may be nil
	sample  []byte     // the records that the columns were inferred from
	busy    *readAhead // behind more, if the sample came at once
	ahead   []byte     // the records that Confirm took from busy, until they are scanned
	read    atomic.Int64
	scanned atomic.Bool
}

func openPipe(name string, r io.Reader, closer io.Closer, o *fileOptions) (Source, error) {
	p := &pipe{closer: closer, chunk: chunkSize}
	raw := buffered(counter{r, &p.read})
	if o.startsParquet(raw) {
		if closer != nil {
			defer closer.Close() //nolint:errcheck // only read
		}
		return openParquetStream(name, raw, o)
	}
	ahead := startReadAhead(func() (io.Reader, error) {
		text, _, err := o.unpack(name, raw)
		return text, err
	})
	p.more, p.stop = ahead.supply, ahead.stop
	s := &fileSource{name: name, options: o, schema: format.NewSchema(o.Reading), pipe: p, fixed: true}
	sample, err := s.samplePipe(ahead.gather, pipeSample)
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	if ahead.rest = append(sample, ahead.rest...); len(s.inputs) > 0 && s.inputs[0].layout.Start+len(sample) >= pipeSample {
		p.busy = ahead
	}
	return s, nil
}

// samplePipe settles the columns of a pipe, and returns the bytes that are to be read again.
func (s *fileSource) samplePipe(more supply, size int) ([]byte, error) {
	sample, err := s.sample(&input{name: s.name}, more, size)
	if err == nil {
		err = s.addTyped()
	}
	s.pipe.sample, s.schema = sample[:bytes.LastIndexByte(sample, '\n')+1], s.schema.Freeze()
	return sample, err
}

func (p *pipe) close() error {
	if p.stop(); p.closer == nil {
		return nil
	}
	return p.closer.Close()
}
