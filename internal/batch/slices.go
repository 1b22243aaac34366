package batch

// Sized returns a slice of length n with arbitrary contents, reusing s if it can.
func Sized[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return allocate[T](n, max(n, 2*cap(s)))
}

// Extend returns s with zero values added until its length is at least n.
func Extend[T any](s []T, n int) []T {
	old := len(s)
	if n <= old {
		return s
	}
	s = Reserve(s, n-old)[:n]
	clear(s[old:])
	return s
}

// Reserve returns s with room for n more. It doubles, where append would grow
// a large slice by a quarter and so copy it five times as often.
func Reserve[T any](s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	return enlarge(s, len(s)+max(n, len(s), 8))
}

// enlarge leaves the new room untouched, so that it costs no memory until it is used.
func enlarge[T any](s []T, room int) []T {
	larger := allocate[T](len(s), room)
	copy(larger, s)
	return larger
}

func allocate[T any](n, room int) []T {
	s := make([]T, n, room)
	adviseHugePages(s)
	return s
}

// Iota returns from, from+1, ..., to-1, reusing s if it can.
func Iota(s []int32, from, to int) []int32 {
	s = Sized(s, to-from)
	for i := range s {
		s[i] = int32(from + i)
	}
	return s
}

// Permuted returns the given items of s, in a new slice that has as much room.
func Permuted[T any](s []T, items []int32) []T { return gather(allocate[T](0, cap(s)), s, items) }
