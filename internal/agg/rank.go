package agg

import "math"

// floatRank maps a number to an integer that sorts as it does, with NaN last.
func floatRank(x float64) int64 {
	if math.IsNaN(x) {
		return math.MaxInt64
	}
	b := int64(math.Float64bits(x))
	return b ^ b>>63&math.MaxInt64
}

// rankFloat undoes floatRank.
func rankFloat(r int64) float64 { return math.Float64frombits(uint64(r ^ r>>63&math.MaxInt64)) }
