package sql

import (
	"slices"
	"strings"
)

// Keywords returns the words of the grammar, in lower case, the commonest first.
func Keywords() []string { return slices.Concat(strings.Fields(keywords), joinWords, unitWords()) }
