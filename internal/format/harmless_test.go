package format

import (
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func TestSpreadsheetRunsNoFormula(t *testing.T) {
	fields := []batch.Field{{Name: "=a", Type: batch.Text.Type()}, {Name: "n", Type: batch.Int.Type()}}
	e, err := NewEncoder("spreadsheet", fields, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := string(e.Header(nil)); got != "\ufeff\"'=a\",\"n\"\n" {
		t.Errorf("got the header %q", got)
	}
	for text, want := range map[string]string{
		"a-b": `"a-b"`, "=1": `"'=1"`, " +1": `"' +1"`, "@x": `"'@x"`, "-2": `"'-2"`, "＝1": `"'＝1"`,
		"\t=1": "\"\t'=1\"", "a;=1": `"a;'=1"`, "a\n-1": "\"a\n'-1\"", `a;"=1`: `"a;'""=1"`,
	} {
		if got := string(e.Append(nil, batch.Of(batch.Types(fields), [][]any{{text, int64(-1)}}))); got != want+",-1\n" {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestLinesCommandNoTerminal(t *testing.T) {
	got := string(AppendHarmless(nil, []byte("é\t\x1b[2J\r\u009b\x9b\u202e\x7f\n")))
	if want := "é\t\\u001B[2J\\u000D\\u009B\ufffd\\u202E\\u007F\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
