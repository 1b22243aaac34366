package mine

// resize returns a slice of length n with any contents, reusing s if it can. A
// large one gets little to spare, as a full window's needs hardly vary.
func resize[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	const small = 1 << 14
	return make([]T, n, n+max(n/16, min(cap(s), small)))
}

// oneIf lets a loop keep or drop an element without a branch.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
