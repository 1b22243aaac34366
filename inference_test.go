package riffle_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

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
		query(t, engine.Config{Stdin: strings.NewReader(text), Reject: func(connect.Reject) { rejects++ }}, fmt.Sprintf(form, "stdin"))
		if (rejects == 1) != whole {
			t.Errorf("%s: %d records of a pipe were set aside", form, rejects)
		}
		rows := query(t, engine.Config{}, fmt.Sprintf(form, "'"+path+"'"))
		if last := fmt.Sprint(rows[len(rows)-1]); strings.Contains(last, "3]") != whole {
			t.Errorf("%s: the last row of a file is %s", form, last)
		}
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
