// Package shed holds the mathematics of answering from a sample: which rows to
// keep, the error of what is computed from them, how past answers sharpen it, and
// which rates serve several queries best. It follows Law and Zaniolo, "Improving
// the accuracy of continuous aggregates and mining queries under load shedding".
//
// A kept row has a weight w: the number of rows of the whole that it stands for.
// It adds w(w-1) times its squared deviation to the variance of a total, so rows of
// different weights mix freely, and a row of weight 1 adds none.
package shed

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

// Weights totals the weights of some kept rows.
type Weights struct {
	Kept   int64
	Heavy  int64   // those of a weight above 1
	Extra  float64 // the sum of w-1: the rows that were not seen
	Spread float64 // the sum of w(w-1)
}

// Add counts n rows of weight w.
func (s *Weights) Add(n int64, w float64) {
	if s.Kept += n; w > 1 {
		s.Heavy += n
		s.Extra += float64(n) * (w - 1)
		s.Spread += float64(n) * w * (w - 1)
	}
}

// Merge adds other rows.
func (s *Weights) Merge(from *Weights) {
	*s = Weights{s.Kept + from.Kept, s.Heavy + from.Heavy, s.Extra + from.Extra, s.Spread + from.Spread}
}

// Rows returns how many rows the kept ones stand for.
func (s *Weights) Rows() float64 { return float64(s.Kept) + s.Extra }

// Rate returns the share of the rows that were kept. It is 1 only if all were.
func (s *Weights) Rate() float64 {
	if s.Heavy == 0 {
		return 1
	}
	return min(float64(s.Kept)/s.Rows(), math.Nextafter(1, 0))
}

// unseen returns how many rows were passed over for each one kept, where rows were
// passed over.
func (s *Weights) unseen() float64 {
	if s.Heavy == 0 || s.Extra <= 0 {
		return 0
	}
	return max(s.Spread/s.Extra-1, 0)
}

// Encode writes the totals.
func (s *Weights) Encode(e *batch.Encoder) {
	e.Int(s.Kept)
	e.Int(s.Heavy)
	e.Float(s.Extra)
	e.Float(s.Spread)
}

// Decode reads what Encode wrote.
func (s *Weights) Decode(d *batch.Decoder) { *s = Weights{d.Int(), d.Int(), d.Float(), d.Float()} }
