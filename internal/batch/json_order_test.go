package batch

import (
	"slices"
	"testing"
)

func TestJSONNumbersSortByValue(t *testing.T) {
	want := []string{"-9007199254740993", "-9007199254740992", "-10", "-2", "0.5", "9", "10", "1e2", `"10"`, `"9"`, "true"}
	v := NewVector(JSON.Type())
	for _, text := range slices.Backward(want) {
		v.AppendValue(text)
	}
	rows := Iota(nil, 0, len(want))
	new(Sorter).Sort(rows, []Order{{}}, []*Vector{v})
	for i, row := range rows {
		if got := string(v.Text(int(row))); got != want[i] || i > 0 && Compare(v, int(rows[i-1]), v, int(row)) >= 0 {
			t.Errorf("place %d has %s, want %s", i, got, want[i])
		}
	}
}
