package format

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"

	"github.com/riffledb/riffle/internal/batch"
)

func nameAndCount(rows ...[2]any) ([]batch.Field, *batch.Batch) {
	fields := []batch.Field{{Name: "name", Type: batch.Text.Type()}, {Name: "n", Type: batch.Int.Type()}}
	b := batch.New(batch.Types(fields))
	for _, row := range rows {
		b.Cols[0].AppendValue(row[0])
		b.Cols[1].AppendValue(row[1])
		b.Len++
	}
	return fields, b
}

func TestTableStreams(t *testing.T) {
	fields, _ := nameAndCount()
	table, out := NewTable(fields, nil, 22), []byte("\n")
	for _, rows := range [][][2]any{
		{{"漢字漢", int64(7)}, {nil, int64(100)}},
		{{"a\n", int64(1)}},
		{},
		{{"\x1b[2J\xff\u202e", nil}, {"short", int64(123456)}},
		{{strings.Repeat("long ", 50), int64(2)}},
	} {
		_, b := nameAndCount(rows...)
		out = table.Flush(table.Append(out, b))
	}
	const want = `
name   │   n
───────┼────
漢字漢 │   7
NULL   │ 100
a\n    │   1

name          │      n
──────────────┼───────
\x1b[2J\xff\… │   NULL
short         │ 123456
long long lo… │      2
`
	if string(out) != want {
		t.Errorf("the table is%s\nwant%s", out, want)
	}
}

func TestTableHoldsFewRows(t *testing.T) {
	fields, b := nameAndCount(make([][2]any, tableHeldRows+5)...)
	table := NewTable(fields, nil, 0)
	if early, late := strings.Count(string(table.Append(nil, b)), "\n"), strings.Count(string(table.Flush(nil)), "\n"); early != tableHeldRows+2 || late != 5 {
		t.Errorf("%d lines came before the flush and %d with it", early, late)
	}
	if got := string(NewTable(fields, nil, 0).Flush(nil)); got != "name │ n\n─────┼──\n" {
		t.Errorf("an empty table is %q", got)
	}
}

func TestTableAligns(t *testing.T) {
	fields, measure := fieldsOfEveryType(), runewidth.Condition{}
	b := valueMaker{rand.New(rand.NewPCG(10, 10)), awkwardPieces}.batch(fields, 100)
	for _, width := range []int{0, 1, 400} {
		table := NewTable(fields, nil, width)
		lines := strings.Split(strings.TrimSuffix(string(table.Flush(table.Append(nil, b))), "\n"), "\n")
		want := measure.StringWidth(lines[0])
		if len(lines) != b.Len+2 || width == 400 && want > width {
			t.Fatalf("at width %d there are %d lines, %d wide", width, len(lines), want)
		}
		for _, line := range lines {
			if measure.StringWidth(line) != want || strings.ContainsAny(line, "\x1b\t\r") {
				t.Fatalf("at width %d this line is out of place: %q", width, line)
			}
		}
	}
}
