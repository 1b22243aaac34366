package engine

// Used returns the memory that the state of all the views takes.
func (f *Flow) Used() (bytes int64) {
	for _, account := range f.job.env.Memory.Accounts() {
		bytes += int64(account.Bytes())
	}
	return bytes
}
