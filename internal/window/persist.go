package window

import "github.com/riffledb/riffle/internal/batch"

// Persist implements batch.Persister.
func (c *LiveClock) Persist(codec *batch.Codec) {
	codec.Bool(&c.started)
	codec.Int64(&c.newest, &c.clock, &c.called, &c.unfed)
	batch.Flat(codec, &c.reached)
}
