package gen

import (
	"math/bits"

	"github.com/zeebo/xxh3"
)

// noise is an endless table of random numbers, read by position.
type noise uint64

// noise returns the table for one purpose, which is unrelated to any other.
func (s Settings) noise(purpose string) noise {
	return noise(xxh3.HashStringSeed(purpose, uint64(s.Seed)))
}

// at returns entry i: a Weyl sequence scrambled by a folded multiplication, as in wyrand.
func (t noise) at(i int64) draw {
	x := uint64(t) + uint64(i)*0xa0761d6478bd642f
	high, low := bits.Mul64(x, x^0xe7037ed1a0b428db)
	return draw(high ^ low)
}

// table returns the i'th of a family of tables.
func (t noise) table(i int64) noise { return noise(t.at(i)) }

// draw is 64 random bits.
type draw uint64

// pick returns a number in [0, n), and the randomness that is left over for more
// choices, so long as their ranges multiply to well under 2^64.
func (d draw) pick(n int64) (int64, draw) {
	high, low := bits.Mul64(uint64(d), uint64(n))
	return int64(high), draw(low)
}

// below returns a number in [0, n).
func (d draw) below(n int64) int64 {
	x, _ := d.pick(n)
	return x
}

// unit returns a number in [0, 1).
func (d draw) unit() float64 { return float64(int64(d>>11)) / (1 << 53) }

// bell returns a roughly normal number, of mean 0 and variance 1: a sum of three uniform ones.
func (d draw) bell() float64 {
	const mask = 1<<21 - 1
	return float64(int64(d&mask+d>>21&mask+d>>42&mask))/(1<<20) - 3
}

// zipf draws ranks from 0 in constant time, by Walker's alias method. Each entry
// has a 32-bit chance of keeping its own rank, over the rank that is taken otherwise.
type zipf []uint64

// newZipf gives rank r of n a chance in proportion to 1/(r+shift). A shift of 1 is
// Zipf's law, and a greater one flattens its head.
func newZipf(n int, shift float64) zipf {
	shares, total := make([]float64, n), 0.0
	for r := range shares {
		shares[r] = 1 / (float64(r) + shift)
		total += shares[r]
	}
	z := make(zipf, n)
	for r := range z {
		shares[r] *= float64(n) / total
		z[r] = uint64(r)
	}
	// Shares fall with rank. From the rarest on, each is topped up to 1 by the first
	// that has more; once that giver is itself short, the next tops it up.
	topUp := func(r, giver int) {
		z[r] = uint64(shares[r]*(1<<32-1))<<32 | uint64(giver)
		shares[giver] -= 1 - shares[r]
	}
	for giver, r := 0, n-1; giver < r; {
		switch {
		case shares[giver] < 1:
			topUp(giver, giver+1)
			giver++
		case shares[r] < 1:
			topUp(r, giver)
			r--
		default:
			return z
		}
	}
	return z
}

func (z zipf) rank(d draw) int64 {
	r, rest := d.pick(int64(len(z)))
	entry := z[r]
	other := int64(uint32(entry))
	_, keep := bits.Sub64(uint64(rest), entry, 0)
	return other ^ (other^r)&-int64(keep) // a branch here could not be predicted
}
