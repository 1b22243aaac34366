package sketch

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

// Moment estimates the sum of any power of the keys' counts. The heavy keys, which
// rule a high power, are counted by Space-Saving. The rest are scaled up from the
// keys below a threshold, which are a random sample and have exact counts.
type Moment struct {
	sample counts
	limit  uint64 // the greatest key that is sampled
	heavy  *Heavy // nil while every key is sampled
	room   int
}

// NewMoment returns a sketch whose sample is as large as this accuracy takes when
// the keys that are not heavy have like counts.
func NewMoment(a Accuracy) (Moment, error) {
	if a.samples() > 1<<22 {
		return Moment{}, ErrTooFine
	}
	return Moment{limit: math.MaxUint64, room: max(int(a.samples()), 64)}, nil
}

// Add counts a key, whose bits must be as good as random.
func (s *Moment) Add(key uint64) error {
	if s.heavy != nil {
		if err := s.heavy.addKey(key, 1); err != nil {
			return err
		}
	}
	if key > s.limit {
		return nil
	}
	wrapped := s.sample.add(key, 1)
	if s.sample.n > s.room+s.room*3/4 {
		s.lower(s.limit / 2)
	}
	return wrapped.err()
}

func (s *Heavy) addKey(key uint64, count int64) error {
	if !s.Bump(key, count) {
		s.Insert(key, count, nil)
	}
	return s.EndRow(count)
}

// counters returns the Space-Saving counters, making them if every key is sampled.
func (s *Moment) counters() *Heavy {
	if s.heavy != nil {
		return s.heavy
	}
	heavy := &Heavy{rule: &heavyRule{width: int64(s.room / 4)}}
	for c := range s.sample.all {
		_ = heavy.addKey(c.key, c.count) // an overflow shows at the next Add or Merge
	}
	return heavy
}

func (s *Moment) lower(limit uint64) {
	old := s.sample
	s.heavy = s.counters()
	s.sample, s.limit = counts{}, limit
	s.absorb(&old)
}

func (s *Moment) absorb(from *counts) (wrapped tally) {
	s.sample.reserve(from.n)
	for c := range from.all {
		if c.key <= s.limit {
			wrapped |= s.sample.add(c.key, c.count)
		}
	}
	return wrapped
}

// Merge adds the keys of another sketch.
func (s *Moment) Merge(from *Moment) error {
	if from.limit < s.limit {
		s.lower(from.limit)
	}
	if s.heavy != nil {
		if err := s.heavy.Merge(from.counters()); err != nil {
			return err
		}
	}
	wrapped := s.absorb(&from.sample)
	for s.sample.n > s.room+s.room*3/4 {
		s.lower(s.limit / 2)
	}
	return wrapped.err()
}

// Estimate returns the sum of the k'th powers of the counts.
func (s *Moment) Estimate(k float64) Interval[float64] {
	power := func(n int64) float64 { return math.Pow(float64(n), k) }
	var known Interval[float64]
	var heavy counts
	var lightest int64 // the most that a key outside heavy is seen to count
	if s.heavy != nil {
		for e := range s.heavy.all {
			lost := s.heavy.floor() - e.slack
			if lost > e.count/4 {
				lightest = max(lightest, e.count)
				continue
			}
			heavy.add(e.key, 1)
			known.Value += power(e.count)
			known.Upper += power(e.count + lost)
		}
	}
	var sum, squares float64
	for _, c := range s.sample.sorted() {
		if heavy.get(c.key) == 0 {
			x := power(c.count)
			sum, squares, lightest = sum+x, squares+x*x, max(lightest, c.count)
		}
	}
	if s.heavy == nil {
		return exactly(sum)
	}
	// A sample understates the variance of skewed counts when it misses the large
	// ones, so the upper bound allows for three more of the largest.
	rate := float64(s.limit) / math.MaxUint64
	spread := 1.25 * z95 * math.Sqrt(squares*(1-rate))
	return Interval[float64]{known.Value + sum/rate, known.Value + max(sum, (sum-spread)/rate), known.Upper + (sum+spread+3*power(lightest))/rate}
}

// Bytes returns the memory held.
func (s *Moment) Bytes() int {
	if s.heavy == nil {
		return sizeOf[Moment]() + s.sample.bytes()
	}
	return sizeOf[Moment]() + s.sample.bytes() + s.heavy.Bytes()
}

// Encode writes the sketch.
func (s *Moment) Encode(e *batch.Encoder) {
	e.Int(int64(s.limit))
	if s.sample.encode(e); s.heavy != nil {
		s.heavy.Encode(e)
	}
}

// Decode reads what Encode wrote into an empty sketch.
func (s *Moment) Decode(d *batch.Decoder) {
	if s.limit = uint64(d.Int()); s.limit != math.MaxUint64 {
		s.heavy = s.counters()
	}
	if s.sample.decode(d); s.heavy != nil {
		s.heavy.Decode(d)
	}
}
