package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestTopRowsOfAnInputThatGetsBetter(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 8))
	for _, order := range []string{"id DESC", "t DESC", "t DESC, x", "id // 100 DESC", "(id + 90 * x)::DOUBLE DESC NULLS FIRST", "-id + 90 * x", "(1000000000 + id)::TEXT DESC"} {
		config, limit := overConfig(randomOverRows(r, 9000, false), 1+r.IntN(3), 3000, false), 1+r.IntN(300)
		want := overResult{}
		if err := runOver(t.Context(), config, fmt.Sprintf("SELECT id FROM 'rows' QUALIFY row_number() OVER (ORDER BY %s) + 0 <= %d", order, limit), want.add); err != nil {
			t.Fatal(err)
		}
		checkOver(t, config, fmt.Sprintf("SELECT id FROM 'rows' ORDER BY %s LIMIT %d", order, limit), want)
	}
}
