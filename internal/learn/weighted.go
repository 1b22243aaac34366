package learn

import "slices"

// AddTimes adds a point n times.
func (m *MicroClusters) AddTimes(x []float64, n int64) {
	if i := m.home(x); i >= 0 {
		m.at(i).join(float64(n), x)
		return
	}
	m.cells = append(m.cells, make([]float64, m.stride())...)
	c := m.at(m.len() - 1)
	c[0] = float64(n)
	copy(c.mean(), x)
	m.reduce()
}

// Resize changes how many clusters are kept.
func (m *MicroClusters) Resize(size int) {
	m.size = size
	m.reduce()
	m.cells = slices.Clone(m.cells)
}
