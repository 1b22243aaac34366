package agg

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the table of functions in docs/aggregates.md")

func TestNamesAreUniqueAndDocumented(t *testing.T) {
	for _, f := range Functions() {
		if !strings.HasPrefix(f.Usage, f.Name+"(") || !strings.HasSuffix(f.Doc, ".") || len(f.Examples()) == 0 {
			t.Errorf("%s lacks a Usage, a Doc or Examples", f.Name)
		}
		for _, name := range append(slices.Clone(f.Aliases), f.Name) {
			if found := Lookup(name); found.Usage != f.Usage || name != strings.ToLower(name) {
				t.Errorf("%s names both %s and %s, or is not in lower case", name, f.Usage, found.Usage)
			}
		}
	}
	if Lookup("no_such_function") != nil {
		t.Error("found a function that does not exist")
	}
}

func TestManualListsEveryFunction(t *testing.T) {
	const path, header = "../../docs/aggregates.md", "| call | result | other names |\n|---|---|---|\n"
	page, err := os.ReadFile(path)
	must(t, err)
	before, rest, found := strings.Cut(string(page), header)
	if !found {
		t.Fatalf("%s has no table of functions", path)
	}
	_, after, _ := strings.Cut(rest, "\n\n")
	want := before + header
	for _, f := range Functions() {
		aliases := ""
		if len(f.Aliases) > 0 {
			aliases = "`" + strings.Join(f.Aliases, "`, `") + "` "
		}
		want += fmt.Sprintf("| `%s` | %s | %s|\n", strings.ReplaceAll(f.Usage, "|", `\|`), f.Doc, aliases)
	}
	if want += "\n" + after; *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	} else if want != string(page) {
		t.Errorf("%s is out of date; run go test ./internal/agg -run Manual -update", path)
	}
}
