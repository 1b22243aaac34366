package riffle_test

import (
	"encoding/csv"
	"os"
	"strings"
	"testing"
)

// The tables of expr and agg write their own pages. This also covers what the binder knows by itself.
func TestTheReferenceHasEveryFunction(t *testing.T) {
	var reference strings.Builder
	for _, page := range []string{"functions", "aggregates", "learning", "sql", "patterns", "joins", "sources"} {
		text, err := os.ReadFile("docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		reference.Write(text)
	}
	rows, err := csv.NewReader(strings.NewReader(runOnFiles(t, "SHOW FUNCTIONS").csv)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	kinds := map[string]bool{}
	for _, row := range rows[1:] {
		called, _, _ := strings.Cut(row[2], "(")
		if kinds[row[1]] = true; row[3] == "" || !strings.Contains(reference.String(), called+"(") {
			t.Errorf("%s has no description, or is not in the manual", row[0])
		}
	}
	for _, kind := range []string{"scalar", "aggregate", "analytic", "learner", "table"} {
		if !kinds[kind] {
			t.Errorf("SHOW FUNCTIONS lists no %s function", kind)
		}
	}
}
