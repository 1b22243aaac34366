package mine

// SetError changes the error, and reports whether it was another. A greater one drops
// sets from the summaries and folds transactions sooner, and so mines fewer sets. The
// bounds of what has been counted hold whatever it is.
func (l *Lossy) SetError(epsilon Ratio) bool {
	if epsilon == l.epsilon {
		return false
	}
	l.epsilon, l.batch = epsilon, batchFor(epsilon)
	nothing, pruned := new(summary), map[*summary]*summary{}
	nothing.table.slots = make([]uint64, slotsFor(0))
	for slot, sum := range l.summaries {
		if sum != nil && l.slack(sum.rows) > sum.slack {
			if pruned[sum] == nil {
				pruned[sum] = l.combine(sum, nothing)
			}
			l.assign(int32(slot), pruned[sum])
		}
		_ = l.Fold(int32(slot)) // a failure is kept for the slot's next Fold or Mine
	}
	return true
}
