package learn

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/riffledb/riffle/internal/batch"
)

// Moments is the count, means and co-moments of some points. Merging follows Chan,
// Golub and LeVeque. Points are measured from the first of them, so values that are
// large beside their spread lose no digits.
type Moments struct {
	width int
	count int64
	cells []float64 // see parts; nil while there are no points
}

// NewMoments returns the moments of no points of this many numbers.
func NewMoments(width int) Moments { return Moments{width: width} }

func (m *Moments) size() int { return 3*m.width + m.width*(m.width+1)/2 }

// parts returns the first point, the mean less that, room for one more vector, and
// the lower triangle of the sums of products about the mean, row by row.
func (m *Moments) parts() (origin, mean, spare, products []float64) {
	d := m.width
	return m.cells[:d], m.cells[d : 2*d], m.cells[2*d : 3*d], m.cells[3*d:]
}

// Add adds a point.
func (m *Moments) Add(x []float64) {
	if m.count == 0 {
		m.cells = make([]float64, m.size())
		copy(m.cells, x)
	}
	origin, mean, gap, _ := m.parts()
	for j := range gap {
		gap[j] = x[j] - origin[j] - mean[j]
	}
	m.join(1)
}

// join counts n more points, all at the spare vector's distance from the mean.
func (m *Moments) join(n int64) {
	_, mean, gap, products := m.parts()
	share := float64(n) / float64(m.count+n)
	weight := share * float64(m.count)
	m.count += n
	for j, g := range gap {
		mean[j] += g * share
		row, weighted := products[:j+1], g*weight
		for k, h := range gap[:len(row)] {
			row[k] += weighted * h
		}
		products = products[j+1:]
	}
}

// Merge adds the points of from.
func (m *Moments) Merge(from *Moments) error {
	if m.count == 0 || from.count == 0 {
		if from.count > 0 {
			m.count, m.cells = from.count, slices.Clone(from.cells)
		}
		return nil
	}
	origin, mean, gap, products := m.parts()
	theirOrigin, theirMean, _, theirProducts := from.parts()
	for j := range gap {
		gap[j] = (theirOrigin[j] - origin[j]) + (theirMean[j] - mean[j])
	}
	for i, p := range theirProducts {
		products[i] += p
	}
	m.join(from.count)
	return nil
}

// Encode writes the moments.
func (m *Moments) Encode(e *batch.Encoder) {
	if e.Int(m.count); m.count > 0 {
		_, _, _, products := m.parts()
		encodeFloats(e, m.cells[:2*m.width])
		encodeFloats(e, products)
	}
}

// Decode reads into empty moments what Encode wrote.
func (m *Moments) Decode(d *batch.Decoder) {
	switch n := d.Int(); {
	case n < 0 || n > math.MaxInt64/4:
		d.Fail()
	case n > 0:
		cells := decodeFloats(d, make([]float64, 0, m.size()), 2*m.width)
		m.count, m.cells = n, decodeFloats(d, cells[:3*m.width], m.size()-3*m.width)
	}
}

// Bytes returns the memory held.
func (m *Moments) Bytes() int { return 48 + 8*cap(m.cells) }

// Component is one principal component.
type Component struct {
	Variance float64 // of the sample, along it
	Share    float64 // of the total variance; 0 if there is none
	// Loadings is a unit vector. The first of its largest entries is positive.
	Loadings []float64
}

// Components returns the principal components, the greatest first, or none for fewer
// than two points. With scale, each number counts in its own standard deviations.
func (m *Moments) Components(scale bool) ([]Component, error) {
	if m.count < 2 {
		return nil, nil
	}
	matrix := m.covariance(scale)
	var eigen mat.EigenSym
	total := matrix.Trace()
	if !(total <= math.MaxFloat64) || !eigen.Factorize(matrix, true) {
		return nil, errors.New("the principal components could not be found; scale the columns to a like size")
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	var components []Component
	for j, variance := range slices.Backward(eigen.Values(nil)) {
		c := Component{Variance: max(variance, 0), Loadings: mat.Col(nil, j, &vectors)}
		if total > 0 {
			c.Share = min(c.Variance/total, 1)
		}
		fixSign(c.Loadings)
		components = append(components, c)
	}
	return components, nil
}

func (m *Moments) covariance(scale bool) *mat.SymDense {
	_, _, _, products := m.parts()
	square := func(j int) float64 { return products[j*(j+3)/2] }
	matrix := mat.NewSymDense(m.width, nil)
	for j := range m.width {
		for k, p := range products[j*(j+1)/2:][:j+1] {
			by := float64(m.count - 1)
			if scale {
				by = math.Sqrt(square(j)) * math.Sqrt(square(k))
			}
			if by > 0 { // a constant column stays at 0
				matrix.SetSym(j, k, p/by)
			}
		}
	}
	return matrix
}

// fixSign takes entries that differ only by rounding as equal, so that the order of
// the points does not decide.
func fixSign(v []float64) {
	most := max(slices.Max(v), -slices.Min(v))
	sign := 1.0
	if at := slices.IndexFunc(v, func(x float64) bool { return math.Abs(x) >= most*(1-1e-7) }); at >= 0 {
		sign = math.Copysign(1, v[at])
	}
	for j := range v {
		v[j] = v[j]*sign + 0 // never -0
	}
}
