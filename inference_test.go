package riffle_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
)

func TestOnlyAnAnswerThatTakesStarMindsALateKey(t *testing.T) {
	usual := `{"a":1,"b":"` + strings.Repeat("x", 4000) + "\"}\n"
	text := strings.Repeat(usual, 300) + `{"a":2,"b":"y","late":3}` + "\n"
	path := filepath.Join(t.TempDir(), "late.jsonl")
	writeFile(t, path, []byte(text))
	for form, whole := range map[string]bool{
		"SELECT a, b FROM %s":                   false,
		"SELECT a, b FROM (SELECT * FROM %s)":   false,
		"SELECT count(*) FROM (FROM %s)":        false,
		"SELECT * FROM (SELECT a, b FROM %s)":   false,
		"FROM %s":                               true,
		"SELECT * EXCLUDE (b) FROM %s":          true,
		"WITH t AS (FROM %s) SELECT t.* FROM t": true,
		"SELECT ROW(*) FROM %s":                 true,
	} {
		rejects := 0
		query(t, engine.Config{Stdin: strings.NewReader(strings.Repeat(usual, 4000) + text), Reject: func(connect.Reject) { rejects++ }}, fmt.Sprintf(form, "stdin"))
		if (rejects == 1) != whole {
			t.Errorf("%s: %d records of a pipe were set aside", form, rejects)
		}
		rows := query(t, engine.Config{}, fmt.Sprintf(form, "'"+path+"'"))
		if last := fmt.Sprint(rows[len(rows)-1]); strings.Contains(last, "3]") != whole {
			t.Errorf("%s: the last row of a file is %s", form, last)
		}
	}
}

func TestAPipeThatIsFedFromAFileWidens(t *testing.T) {
	pad := strings.Repeat("x", 4000)
	csv, json := "a,b\n"+strings.Repeat("1,"+pad+"\n", 500), strings.Repeat(`{"a":1,"b":"`+pad+"\"}\n", 500)
	for _, c := range []struct {
		text, query, want string
		rejects           int
	}{
		{csv + "1.5,x", "SELECT sum(a) AS s FROM stdin", "s\n501.5\n", 0},
		{csv + csv + "oops,x\n1.5,x\n", "SELECT sum(a) AS s FROM stdin", "s\n1001.5\n", 1},
		{csv + "\"1,038\",x\n007,x\n", "SELECT max(a) AS s FROM stdin", "s\n1038\n", 1},
		{json + `{"a":2.5,"c":null,"d":3}`, "FROM stdin WHERE a > 1", "a,b,c,d\n2.5,,,3\n", 0},
	} {
		synctest.Test(t, func(t *testing.T) { // where all the text comes at once, however busy the machine
			got := run(t, engine.Config{Stdin: strings.NewReader(c.text)}, c.query)
			if got.csv != c.want || got.err != "" || strings.Count(got.log, "set aside") != c.rejects {
				t.Errorf("%s: got %+v, want %q and %d rejects", c.query, got, c.want, c.rejects)
			}
		})
	}
}

func TestMessagesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n1,\n":                "b is TEXT because it had no value in the first records",
		"b\n1,5\n2,5\n3,25\n":      "give another delimiter",
		"BZh91AY&SY\xff\n":         "bzip2",
		"\xfd7zXZ\x00\n":           "xz",
		"PK\x03\x04\x14\x00\xff\n": "zip archive",
	} {
		err := engine.NewSession(engine.Config{Stdin: strings.NewReader(text)}).Run(t.Context(), "SELECT sum(b) FROM stdin", nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestJSONLinesAfterACutLine(t *testing.T) {
	got := run(t, engine.Config{Stdin: strings.NewReader(`a":1,"b":2}` + "\n" + `{"a":3}` + "\n")}, "FROM stdin")
	if got.csv != "a\n3\n" || strings.Count(got.log, "set aside: stdin: line 1") != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestATypeMayChangeAfterMoreResultsThanAreHeld(t *testing.T) {
	path, pad := filepath.Join(t.TempDir(), "late.csv"), strings.Repeat("x", 4000)
	writeFile(t, path, []byte("a,pad\n"+strings.Repeat("1,"+pad+"\n", 5000)+"1.5,x\n"))
	want := "a,pad\n" + strings.Repeat("1.0,"+pad+"\n", 5000) + "1.5,x\n"
	if got := run(t, engine.Config{}, "FROM '"+path+"'"); got.err != "" || got.csv != want {
		t.Errorf("got %d bytes that start %.20q and the error %q, want %d", len(got.csv), got.csv, got.err, len(want))
	}
}

func TestManyRejectsAreNotHeldButAreCountedOnce(t *testing.T) {
	const bad = 5000
	path := filepath.Join(t.TempDir(), "bad.csv")
	writeFile(t, path, []byte("a,b\n"+strings.Repeat("1,2\n", 100)+strings.Repeat("1,2,"+strings.Repeat("x", 4000)+"\n", bad)+"1.5,2\n"))
	notices := 0
	session := engine.NewSession(engine.Config{Notice: func(string) { notices++ }})
	var out strings.Builder
	err := session.Run(t.Context(), "SELECT sum(a) AS s FROM read('"+path+"', on_error => 'skip')", engine.Encode(&out, "csv"))
	if rejected := session.Stats().Rejected; err != nil || out.String() != "s\n101.5\n" || rejected != bad || notices != 1 {
		t.Errorf("got %q, %v, %d rejects and %d notices", out.String(), err, rejected, notices)
	}
}
