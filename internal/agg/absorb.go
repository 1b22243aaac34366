package agg

// Absorber is a State of small summaries that can be merged from another State of the
// same Aggregate, at about the cost of adding a row. No row may have been retracted.
type Absorber interface {
	State
	// Absorb is Merge in which the slots in from are those of src.
	Absorb(to []int32, src State, from []int32)
}

func (s *cells[T, P]) all() []T { return s.at } //nolint:unused // it is reached through an interface

func (s *cells[T, P]) Absorb(to []int32, src State, from []int32) {
	theirs := src.(interface{ all() []T }).all()
	for i, slot := range to {
		P(&s.at[slot]).Merge(&theirs[from[i]])
	}
}

func (s *counter) Absorb(to []int32, src State, from []int32) {
	theirs := src.(*counter).at
	for i, slot := range to {
		s.at[slot] += theirs[from[i]]
	}
}
