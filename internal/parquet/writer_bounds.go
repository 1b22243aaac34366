package parquet

import (
	"bytes"
	"math"
	"slices"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/riffledb/riffle/internal/batch"
)

// bounds are the least and the greatest of some values. The pair of their layout is set once there is one.
type bounds struct {
	ints   []int64
	floats []float64 // NaN if any value is
	texts  [][]byte
}

func (b *bounds) add(v *batch.Vector) {
	b.ints, b.floats = widen(b.ints, v.Ints), widen(b.floats, v.Floats)
	if len(v.Spans) == 0 {
		return
	} else if b.texts == nil {
		b.texts = [][]byte{append([]byte{}, v.Text(0)...), append([]byte{}, v.Text(0)...)}
	}
	least, greatest := b.texts[0], b.texts[1]
	for i := range v.Spans {
		if text := v.Text(i); bytes.Compare(text, least) < 0 {
			least = text
		} else if bytes.Compare(text, greatest) > 0 {
			greatest = text
		}
	}
	b.texts[0], b.texts[1] = append(b.texts[0][:0], least...), append(b.texts[1][:0], greatest...)
}

func widen[T int64 | float64](pair, values []T) []T {
	if len(values) == 0 {
		return pair
	}
	pair = append(pair, slices.Min(values), slices.Max(values))
	return append(pair[:0], slices.Min(pair), slices.Max(pair))
}

// note puts the bounds in the statistics, unless they are NaN or long.
func (b *bounds) note(stats *meta.Statistics, physical meta.Type) {
	const longest = 256
	if b.texts != nil && len(b.texts[0]) <= longest && len(b.texts[1]) <= longest {
		stats.MinValue, stats.MaxValue = b.texts[0], b.texts[1]
	}
	if b.floats != nil {
		if b.floats[1] += 0; b.floats[0] == 0 { // the format wants both zeros within the bounds
			b.floats[0] = math.Copysign(0, -1)
		}
	}
	if b.ints != nil || b.floats != nil && !math.IsNaN(b.floats[0]) {
		both := appendPlain(nil, &batch.Vector{Ints: b.ints, Floats: b.floats}, physical)
		stats.MinValue, stats.MaxValue = both[:len(both)/2], both[len(both)/2:]
	}
}
