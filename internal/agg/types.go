package agg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// accept returns the type as which a function that takes these kinds reads an
// argument of type t. NULL and JSON are read as the first kind.
func accept(name string, t batch.Type, kinds ...batch.Kind) (batch.Type, error) {
	switch {
	case slices.Contains(kinds, t.Kind):
		return t, nil
	case t.Kind == batch.Null || t.Kind == batch.JSON:
		return kinds[0].Type(), nil
	}
	names := make([]string, len(kinds))
	for i, k := range kinds {
		names[i] = k.String()
	}
	return t, fmt.Errorf("%s takes %s, but was given %s; cast the argument", name, either(names), t)
}

// inRange reports whether x is a value of a BIGINT or DECIMAL type.
func inRange(x int64, t batch.Type) bool {
	limit := batch.Pow10(batch.MaxDigits)
	return t.Kind != batch.Decimal || -limit < x && x < limit
}

// either joins words as "a, b or c".
func either(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// doubles returns the argument types of a function that computes in DOUBLE.
func doubles(name string, args []batch.Type) ([]batch.Type, error) {
	for _, t := range args {
		if _, err := accept(name, t, batch.Float, batch.Int, batch.Decimal); err != nil {
			return nil, err
		}
	}
	return slices.Repeat([]batch.Type{batch.Float.Type()}, len(args)), nil
}

// callOn returns a call with arguments of these kinds.
func callOn(kinds ...batch.Kind) Call {
	var c Call
	for _, k := range kinds {
		c.Args = append(c.Args, k.Type())
	}
	return c
}

// examplesOn returns Examples with one call of one argument for each kind.
func examplesOn(kinds ...batch.Kind) func() []Call {
	return func() []Call {
		calls := make([]Call, len(kinds))
		for i, k := range kinds {
			calls[i] = callOn(k)
		}
		return calls
	}
}
