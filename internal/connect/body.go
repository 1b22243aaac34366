package connect

import (
	"bytes"
	"io"

	"github.com/riffledb/riffle/internal/format"
)

// A body is mostly short, so its chunks start small, and with them all that decodes them.
const (
	bodySample = 8 << 10
	bodyChunk  = 48 << 10
)

// OpenBody opens rows that a client is sending, under a name for messages. Unlike a
// pipe's, they are of no use before their end, so they are waited for.
func OpenBody(name string, r io.Reader, opts Options, env Env) (Source, error) {
	o, err := parseFileOptions(opts, env)
	if err != nil {
		return nil, err
	}
	p := &pipe{stop: func() {}, chunk: bodyChunk}
	raw := buffered(counter{r, &p.read})
	if o.startsParquet(raw) {
		return openParquetStream(name, raw, o)
	}
	text, _, err := o.unpack(name, raw)
	if err != nil {
		return nil, readError(name, err)
	}
	s := &fileSource{name: name, options: o, schema: format.NewSchema(o.Reading), pipe: p, fixed: true}
	sample, err := s.samplePipe(supplyFrom(text), bodySample)
	if p.more = supplyFrom(io.MultiReader(bytes.NewReader(sample), text)); p.read.Load() < bodySample {
		p.chunk = len(sample) + 1
	}
	return s, err
}
