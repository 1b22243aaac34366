package sql

import "strings"

// Nearest returns the candidate that name is most likely a misspelling of: the
// one fewest edits away, ignoring case, and the earliest among equals. It reports
// false if that takes more than about one edit for every three characters.
func Nearest(name string, candidates []string) (string, bool) {
	a := []rune(strings.ToLower(name))
	best, least, found := "", min((len(a)+1)/3, 3)+1, false
	for _, c := range candidates {
		b := []rune(strings.ToLower(c))
		if max(len(a)-len(b), len(b)-len(a)) >= least {
			continue
		}
		if d := distance(a, b); d < least {
			best, least, found = c, d, true
		}
	}
	return best, found
}

// distance counts the insertions, deletions, substitutions and swaps of
// neighbours that turn a into b (the optimal string alignment distance).
func distance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			d := old[j]
			if a[i] != b[j] {
				d = min(d, old[j+1], row[j]) + 1
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				d = min(d, older[j-1]+1)
			}
			row[j+1] = d
		}
	}
	return row[len(b)]
}
