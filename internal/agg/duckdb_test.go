package agg

import (
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

// asJSON returns a value as it comes back through JSON.
func asJSON(x any, t batch.Type) any {
	switch x := x.(type) {
	case int64:
		if t.Kind == batch.Bool {
			return x == 1
		}
		return float64(x) / float64(batch.Pow10(int(t.Scale)))
	case float64:
		if math.IsNaN(x) {
			return "NaN"
		}
	case []any:
		for i := range x {
			x[i] = asJSON(x[i], *t.Elem)
		}
	}
	return x
}

func literal(x any, t batch.Type) string {
	if x == nil {
		return "NULL::" + t.String()
	}
	return fmt.Sprintf("'%v'::%s", asJSON(x, t), t)
}

// Every example on simple types is tried on groups of several sizes.
func TestAgreesWithDuckDB(t *testing.T) {
	duckdb, err := exec.LookPath("duckdb")
	if err != nil {
		t.Skip("duckdb is not on PATH")
	}
	simple := []batch.Kind{batch.Bool, batch.Int, batch.Decimal, batch.Float, batch.Text}
	random := batchtest.New(1)
	var queries []string
	var ours []any
	for _, f := range Functions() {
		for _, c := range f.Examples() {
			a := resolve(t, f.Name, c)
			// DuckDB breaks a tie for the mode by arrival.
			if a.Columns != nil || a.Approximate || f.Name == "frequency_moment" || f.Name == "mode" || len(a.Args) == 0 || !slices.Contains(simple, a.Args[0].Kind) {
				continue
			}
			for _, n := range []int{0, 1, 2, 3, 8, 25} {
				rows := random.Rows(a.Args, n)
				x, err := trial{name: f.Name, call: c, args: batchtest.Columns(a.Args, rows)}.value()
				must(t, err)
				ours, queries = append(ours, asJSON(x, a.Type)), append(queries, duckQuery(f.Name, c, a.Args, rows))
			}
		}
	}
	cmd := exec.CommandContext(t.Context(), duckdb, "-batch", "-list", "-noheader")
	cmd.Stdin = strings.NewReader(strings.Join(queries, "\n"))
	out, err := cmd.CombinedOutput()
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(string(out), "NaN", `"NaN"`)), "\n")
	if err != nil || len(lines) != len(queries) {
		t.Fatalf("%v: %s", err, out)
	}
	for i, line := range lines {
		var theirs []any
		must(t, json.Unmarshal([]byte(line), &theirs))
		if !alike(ours[i], theirs[0]) {
			t.Errorf("got %v, want %v: %s", ours[i], theirs[0], queries[i])
		}
	}
}

func duckQuery(name string, c Call, types []batch.Type, rows [][]any) string {
	var tuples []string
	for i, row := range append(rows, make([]any, len(types))) { // the last gives an empty group its types
		tuple := fmt.Sprint(i)
		for j, x := range row {
			tuple += ", " + literal(x, types[j])
		}
		tuples = append(tuples, "("+tuple+")")
	}
	columns := strings.Join([]string{"x", "y"}[:len(types)], ", ")
	args := columns
	if p, given := c.Params["p"]; given {
		args += ", " + strings.ReplaceAll(fmt.Sprint(p.Value), " ", ", ")
	}
	return fmt.Sprintf("SELECT json_array(%s(%s)) FROM (VALUES %s) t(i, %s) WHERE i < %d;", name, args, strings.Join(tuples, ", "), columns, len(rows))
}
