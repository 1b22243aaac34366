package learn

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

func encodeFloats(e *batch.Encoder, xs []float64) {
	for _, x := range xs {
		e.Float(x)
	}
}

// decodeFloats appends n finite numbers to xs.
func decodeFloats(d *batch.Decoder, xs []float64, n int) []float64 {
	for range n {
		x := d.Float()
		if !(math.Abs(x) <= math.MaxFloat64) {
			d.Fail()
		}
		xs = append(xs, x)
	}
	return xs
}

// persistFloats takes no more memory than the saved bytes can fill, whoever wrote them.
func persistFloats(c *batch.Codec, xs *[]float64) {
	batch.Each(c, xs, func(x *float64) { c.Float(x) })
}
