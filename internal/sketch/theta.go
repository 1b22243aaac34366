package sketch

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/apache/datasketches-go/theta"

	"github.com/riffledb/riffle/internal/batch"
)

// Theta samples the distinct values whose 63-bit hashes lie below a threshold,
// which falls so that k are left. Two such samples can be intersected and
// subtracted. It is a function of the set of values alone.
type Theta struct {
	hashes set // up to twice k, between trims
	theta  uint64
	k      int
}

const (
	thetaFamily = 3
	maxThetaK   = 1 << 24
	// seedCheck is what DataSketches stores to tell which seed hashed the values.
	seedCheck = 0x93cc
)

// NewTheta returns a sketch whose estimate has this relative accuracy.
func NewTheta(a Accuracy) (Theta, error) {
	k := a.samples() + 2
	if k > maxThetaK {
		return Theta{}, ErrTooFine
	}
	return Theta{theta: theta.MaxTheta, k: max(int(k), 32)}, nil
}

// Add counts a value.
func (s *Theta) Add(d Digest) {
	if d.lo>>1 < s.theta {
		s.insert(d.lo >> 1)
	}
}

func (s *Theta) insert(hash uint64) {
	if hash == 0 {
		return
	}
	s.hashes.add(hash)
	s.fit()
}

func (s *Theta) fit() {
	if s.hashes.n > s.k+s.k*3/4 {
		s.fill(s.trimmed())
	}
}

// trimmed returns the k least hashes, in no order, and the threshold above them.
func (s *Theta) trimmed() (hashes []uint64, limit uint64) {
	hashes, limit = s.hashes.list(), s.theta
	if len(hashes) > s.k {
		limit = nth(hashes, s.k)
		hashes = hashes[:s.k]
	}
	return hashes, limit
}

// fill makes the sketch those of the hashes that are below limit.
func (s *Theta) fill(hashes []uint64, limit uint64) {
	s.hashes, s.theta = set{}, limit
	s.hashes.reserve(len(hashes))
	for _, hash := range hashes {
		if hash < limit {
			s.hashes.add(hash)
		}
	}
}

// Merge gives the union, with the greater k of the two.
func (s *Theta) Merge(from *Theta) error {
	if s.k = max(s.k, from.k); from.theta < s.theta {
		s.fill(s.hashes.list(), from.theta)
	}
	if s.theta == from.theta {
		s.hashes.merge(&from.hashes)
		s.fit()
		return nil
	}
	s.hashes.reserve(from.hashes.n)
	for _, hash := range from.hashes.list() {
		if hash < s.theta {
			s.insert(hash)
		}
	}
	return nil
}

// Intersect returns a sketch of the values in both s and other.
func (s *Theta) Intersect(other *Theta) *Theta { return s.sift(other, true) }

// Except returns a sketch of the values in s and not in other.
func (s *Theta) Except(other *Theta) *Theta { return s.sift(other, false) }

func (s *Theta) sift(other *Theta, shared bool) *Theta {
	out := &Theta{k: s.k, theta: theta.MaxTheta}
	if s.isEmpty() || shared && other.isEmpty() {
		return out
	}
	out.fill(slices.DeleteFunc(s.hashes.list(), func(hash uint64) bool { return other.hashes.has(hash) != shared }), min(s.theta, other.theta))
	return out
}

func (s *Theta) isEmpty() bool { return s.hashes.n == 0 && s.theta == theta.MaxTheta }

// Distinct estimates the number of distinct values. The bounds are the score
// interval of a binomial, corrected for continuity.
func (s *Theta) Distinct() Interval[float64] {
	hashes, limit := s.trimmed()
	n, rate := float64(len(hashes)), float64(limit)/float64(theta.MaxTheta)
	if limit == theta.MaxTheta {
		return exactly(n)
	}
	bound := func(side float64) float64 {
		spread := z95 * math.Sqrt(1-rate) / 2
		return math.Pow(math.Sqrt(max(n+side/2, 0)+spread*spread)+side*spread, 2) / rate
	}
	return Interval[float64]{n / rate, max(n, math.Floor(bound(-1))), math.Ceil(bound(1))}
}

// Bytes returns the memory held.
func (s *Theta) Bytes() int { return sizeOf[Theta]() + 8*cap(s.hashes.cells) }

// AppendTo adds the sketch to b as DataSketches writes a compact, ordered one.
func (s *Theta) AppendTo(b []byte) []byte {
	const readOnly, empty, compact, ordered = 2, 4, 8, 16
	hashes, limit := s.trimmed()
	hashes = sortKeys(hashes)
	words, flags := byte(1), byte(readOnly|compact|ordered)
	switch {
	case limit < theta.MaxTheta:
		words, hashes = 3, slices.Insert(hashes, 0, uint64(len(hashes)), limit)
	case len(hashes) > 1:
		words, hashes = 2, slices.Insert(hashes, 0, uint64(len(hashes)))
	case len(hashes) == 0:
		flags |= empty
	}
	b = binary.LittleEndian.AppendUint16(append(b, words, theta.UncompressedSerialVersion, thetaFamily, 0, 0, flags), seedCheck)
	for _, word := range hashes {
		b = binary.LittleEndian.AppendUint64(b, word)
	}
	return b
}

// parseTheta reads any version of a compact sketch, from at least eight bytes.
// Its k is the number of hashes that it holds.
func parseTheta(b []byte) (*Theta, error) {
	// The library reads the preamble, and makes room for the hashes, before it checks either.
	words, version := int(b[0]), b[1]
	packed := version == theta.CompressedSerialVersion
	if words < 1 || words > 3 || len(b) < 8*words || version == 1 && words != 3 || packed && (b[3] < 1 || b[3] > 63 || b[4] > 4) {
		return nil, errCorrupt
	}
	stored, err := theta.Decode(b, digestSeed)
	switch {
	case err != nil && version > 1 && binary.LittleEndian.Uint16(b[6:]) != seedCheck:
		return nil, errors.New("the theta sketch is corrupt, or was built with another seed than the default, 9001")
	case err != nil || stored.Theta64() == 0 || stored.Theta64() > theta.MaxTheta:
		return nil, errCorrupt
	}
	hashes := slices.Collect(stored.All())
	if slices.Contains(hashes, 0) || stored.IsOrdered() && !slices.IsSorted(hashes) || !packed && len(b) != 8*(words+len(hashes)) {
		return nil, errCorrupt
	}
	s := &Theta{k: len(hashes)}
	if s.fill(hashes, stored.Theta64()); s.hashes.n != len(hashes) {
		return nil, errCorrupt
	}
	return s, nil
}

// Encode writes the sketch.
func (s *Theta) Encode(e *batch.Encoder) { e.Bytes(s.AppendTo(nil)) }

// Decode reads what Encode wrote into an empty sketch.
func (s *Theta) Decode(d *batch.Decoder) {
	stored, _ := Parse(d.Bytes())
	if from, ok := stored.(*Theta); !ok || s.Merge(from) != nil {
		d.Fail()
	}
}
