package mine

import "slices"

// resize returns a slice of length n with any contents, reusing s if it can. A
// large one gets little to spare, as a full window's needs hardly vary.
func resize[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	const small = 1 << 14
	return make([]T, n, n+max(n/16, min(cap(s), small)))
}

// reserve returns s with room for n more, at least doubling it if it must move.
func reserve[T any](s []T, n int) []T {
	if len(s)+n > cap(s) {
		s = slices.Grow(s, max(n, len(s)))
	}
	return s
}

// lengthen returns s with at least n elements. The new ones are zero, provided
// that s has never been shortened.
func lengthen[T any](s []T, n int) []T {
	if n <= len(s) {
		return s
	}
	return reserve(s, n-len(s))[:n]
}

// oneIf lets a loop keep or drop an element without a branch.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
