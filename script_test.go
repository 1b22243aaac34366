package riffle_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// TestScript runs the archives in testdata/sql. Each NAME.sql in one is a case, run
// in a session of its own. It must print exactly NAME.csv, fail with NAME.err, and
// give the notices and set aside the rows in NAME.log; one that is absent is empty.
// The other files are inputs, and the one named stdin is the standard input.
//
// To rewrite what one archive expects: go test . -run Script/ARCHIVE -update
func TestScript(t *testing.T) {
	eachFile(t, func(t *testing.T, text string) string {
		archive := txtar.Parse([]byte(text))
		var cases []txtar.File
		for i, f := range archive.Files {
			if indexOf(archive, f.Name) != i {
				t.Fatalf("there are two files named %s", f.Name)
			}
			if path.Ext(f.Name) == ".sql" {
				cases = append(cases, f)
			} else if !isExpectation(archive, f.Name) {
				writeFile(t, f.Name, f.Data)
			}
		}
		for _, c := range cases {
			name := strings.TrimSuffix(c.Name, ".sql")
			t.Run(name, func(t *testing.T) {
				got := runOnFiles(t, string(c.Data))
				expect(t, archive, c, name+".log", got.log)
				expect(t, archive, c, name+".err", got.err)
				expect(t, archive, c, name+".csv", got.csv)
			})
		}
		return string(txtar.Format(archive))
	}, "testdata/sql/*.txtar")
}

func indexOf(archive *txtar.Archive, name string) int {
	return slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == name })
}

func isExpectation(archive *txtar.Archive, name string) bool {
	ext := path.Ext(name)
	return slices.Contains([]string{".csv", ".err", ".log"}, ext) && indexOf(archive, strings.TrimSuffix(name, ext)+".sql") >= 0
}

// expect compares got with a file of the archive, or under -update puts it there.
func expect(t *testing.T, archive *txtar.Archive, script txtar.File, name, got string) {
	t.Helper()
	at, want := indexOf(archive, name), ""
	if at >= 0 {
		want = string(archive.Files[at].Data)
	}
	switch {
	case got == want:
	case !*update:
		t.Errorf("%s%s is:\n%swant:\n%s", script.Data, name, got, want)
	case at < 0:
		archive.Files = slices.Insert(archive.Files, indexOf(archive, script.Name)+1, txtar.File{Name: name, Data: []byte(got)})
	case got == "":
		archive.Files = slices.Delete(archive.Files, at, at+1)
	default:
		archive.Files[at].Data = []byte(got)
	}
}
