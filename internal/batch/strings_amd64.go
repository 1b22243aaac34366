//go:build !purego

package batch

// copyShortStrings lays some of the leading strings end to end, and returns how many. It moves
// each as shortString bytes, for which dst has room, so that no branch depends on its length.
//
//go:noescape
func copyShortStrings(dst []byte, values []string) int
