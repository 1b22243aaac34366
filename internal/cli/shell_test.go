package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/engine"
)

func TestEnterEndsOnlyAWholeEntry(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, `\d`: true, "Quit": true, "SELECT 1;": true, "SELECT 1; -- done": true, "SELECT `a`;": true, "SELECT (1;": true,
		"SELECT 1": false, "SELECT ';": false, "SELECT 1 -- not yet;": false, "SELECT /* ;": false, "SELECT 1; SELECT 2": false,
	} {
		if isWhole(text) != want {
			t.Errorf("isWhole(%q) is not %v", text, want)
		}
	}
}

func TestCompletion(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("sales.csv", []byte("Unit Price,region\n1,a\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := &shell{job: &job{}, session: engine.NewSession(engine.Config{})}
	if err := s.session.Run(t.Context(), "CREATE TABLE sensors (serial_no BIGINT)", nil); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"SELE|":                            "SELECT",
		"select frequent_i|":               "frequent_items( frequent_itemsets(",
		"SELECT * FROM se|":                "sensors",
		"SELECT seri| FROM sensors":        "serial_no",
		"SELECT unit| FROM 'sales.csv'":    `"Unit Price"`,
		"SELECT kw| FROM 'gen://meters'":   "kwh",
		"SELECT * FROM 'sa|":               "sales.csv'",
		"SELECT * FROM read('gen://fl|, 1": "gen://flows'",
	} {
		before, after, _ := strings.Cut(text, "|")
		if _, options := s.complete(before, before+after); strings.Join(options, " ") != want {
			t.Errorf("%s gives %q, want %s", text, options, want)
		}
	}
}

func TestHistoryLastsAndKeepsNoSecret(t *testing.T) {
	t.Setenv("RIFFLE_HISTORY", filepath.Join(t.TempDir(), "history"))
	const plain, secret = "SELECT 1 -- one\n, 2;", "CREATE STREAM s FROM 'nats://me:hunter2@localhost/s';"
	h := openHistory()
	for _, entry := range []string{plain, plain, secret, "CREATE STREM hunter2;"} {
		h.add(entry)
	}
	if kept := openHistory().entries; len(h.entries) != 3 || !slices.Equal(kept, []string{plain}) {
		t.Errorf("the history has %q, and its file %q", h.entries, kept)
	}
	if shown := withoutSecrets(plain + secret); !strings.HasPrefix(shown, plain+"CREATE STREAM") || strings.Contains(shown, "hunter2") {
		t.Errorf("a report would show %s", shown)
	}
}

func TestAPasswordIsNotSentInTheClear(t *testing.T) {
	t.Setenv(passwordVariable, "p")
	for server, want := range map[string]string{
		"127.0.0.1:1": "", "http://localhost:1/#signin=X": "", "https://riffle.test": "",
		"http://riffle.test": noTLSFlag, "http://me:p@localhost": passwordVariable, "postgres://localhost": "HTTP listener",
	} {
		if _, err := (&target{server: server}).client(engine.Config{}); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", server, err, want)
		}
	}
}

func TestEveryCommandHasExamples(t *testing.T) {
	root := (&app{}).rootCommand()
	for _, c := range append(root.Commands(), root) {
		if !strings.Contains(c.Example, c.CommandPath()) {
			t.Errorf("%s has no example", c.CommandPath())
		}
	}
}
