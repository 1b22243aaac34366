package learn

// random is the SplitMix64 generator, whose whole state is one word.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	x := uint64(*r)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// unit returns a number from 0 up to 1.
func (r *random) unit() float64 { return float64(r.next()>>11) / (1 << 53) }

// below returns a whole number from 0 up to n.
func (r *random) below(n int) int { return int(r.next() >> 32 * uint64(n) >> 32) }
