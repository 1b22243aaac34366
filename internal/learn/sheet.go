package learn

import "github.com/riffledb/riffle/internal/batch"

// Want says what is wanted for each row besides its class.
type Want uint8

// The wants.
const (
	ClassOnly Want = iota
	Chances
	Rule
)

// Condition is a test on a row's way through a tree, and whether the row passed it.
type Condition struct {
	Test
	Passed bool
}

// Sheet holds a classifier's answers for some rows, and the room in which it works.
// One serves any number of classifiers, one at a time.
type Sheet struct {
	// Classes has the number of each row's class, 0 if there was none to give.
	Classes []int32
	// Rule, if that was wanted, is the way of the one row.
	Rule []Condition
	// LeftOut counts the rows that could not be learnt from, for their label: it was not a
	// usable number, or there were too many classes.
	LeftOut int

	points   Points
	labels   []int32
	codes    []int32 // row by row
	hashes   []uint64
	gathered map[batch.Kind]*batch.Vector
	desks    []*desk
	votes    [][]float64 // by worker: row by row, by label
	stride   int
}

// Chances returns the chance of each class for row i, by its number, if those were wanted.
// All are 0 if there was no class to give.
func (s *Sheet) Chances(i int) []float64 {
	votes := s.votes[0][i*s.stride : (i+1)*s.stride]
	var total float64
	for _, v := range votes {
		total += v
	}
	for label, v := range votes {
		if v > 0 {
			votes[label] = v / total
		}
	}
	return votes
}

// hash returns the hashes of some rows of a column, valid until the next call.
func (s *Sheet) hash(v *batch.Vector, rows []int32) []uint64 {
	view := s.gathered[v.Type.Kind]
	if view == nil || !view.Type.Equal(v.Type) {
		if view = batch.NewVector(v.Type); s.gathered == nil {
			s.gathered = map[batch.Kind]*batch.Vector{}
		}
		s.gathered[v.Type.Kind] = view
	}
	view.Gather(v, rows)
	s.hashes = batch.Hash(s.hashes, []*batch.Vector{view}, len(rows))
	return s.hashes
}

func (s *Sheet) clear(rows, workers, labels int, voting bool) {
	s.Classes, s.stride = batch.Sized(s.Classes, rows), labels
	for len(s.desks) < workers {
		s.desks, s.votes = append(s.desks, &desk{}), append(s.votes, nil)
	}
	for w := 0; voting && w < workers; w++ {
		s.votes[w] = batch.Extend(s.votes[w][:0], rows*labels)
	}
}

func (s *Sheet) example(e *example, i, categories int) {
	e.numbers, e.whole = s.points.Row(i)
	e.codes, e.label = s.codes[i*categories:(i+1)*categories], s.labels[i]
}

func (s *Sheet) elect() {
	for i := range s.Classes {
		votes, best := s.votes[0][i*s.stride:(i+1)*s.stride], 0
		for label, v := range votes {
			if v > votes[best] {
				best = label
			}
		}
		s.Classes[i] = int32(best)
	}
}
