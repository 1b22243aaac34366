package plan

// Ledger takes the snapshots of a live domain, which late rows may revise, for a
// consumer that cannot be told to replace an earlier refresh.
//
// If it is Cumulative it sends changes, whose sum is the latest revision of every
// refresh. Otherwise it sends snapshots of the latest refresh; while an earlier one
// is being revised, they hold the rows that this has gained as well.
type Ledger struct {
	through
	arranged
	Cumulative bool
}

// String implements Op.
func (*Ledger) String() string { return "Remember refreshes, for late rows" }
