package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// A call with ORDER BY sees to DISTINCT by itself, and any other leaves that to a sieve.
func TestSievedCallsAgreeWithTheOthers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 7))
	for _, window := range []string{"", "[EVERY 2 MINUTES]", "[EVERY 700 ROWS]", "[EVERY 3 HOURS]", "[SINCE START EVERY 3 HOURS]"} {
		for _, from := range []string{"'rows' " + window, "(FROM 'rows' " + window + " LIMIT 3000)"} {
			var calls []string
			for range 1 + r.IntN(20) {
				calls = append(calls, oneOf(r, "count", "sum", "median", "array_agg")+"(DISTINCT "+oneOf(r, "x", "id % 5000", "id % 5000")+"$)"+
					oneOf(r, "", " FILTER (x > 5)", " FILTER (k = 0)", fmt.Sprintf(" FILTER (id %% %d = 0)", 2+r.IntN(9))))
			}
			query := "SELECT count(*), " + strings.Join(calls, ", ") + " FROM " + from + oneOf(r, "", " GROUP BY k", " GROUP BY ROLLUP (k)")
			config := overConfig(randomOverRows(r, 20_000, false), 1+r.IntN(3), oneOf(r, 90, 3000), false)
			want := overResult{}
			if err := runOver(t.Context(), config, strings.ReplaceAll(query, "$", " ORDER BY id"), want.add); err != nil {
				t.Fatal(query, err)
			}
			checkOver(t, config, strings.ReplaceAll(query, "$", ""), want)
		}
	}
}
