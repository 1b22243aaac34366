package riffle_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestGuides runs the examples that read real data: blocks labelled "sql data", each
// followed by its output. They name the files as if these were in the working folder.
//
// To rewrite the outputs: go test . -run Guides -update
func TestGuides(t *testing.T) {
	if os.Getenv("RIFFLE_DATA") == "" {
		t.Skip("set RIFFLE_DATA to the folder of real data")
	}
	folder, err := filepath.Abs(os.Getenv("RIFFLE_DATA"))
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(folder, "*", "*.gz"))
	eachFile(t, func(t *testing.T, page string) string {
		for _, file := range files {
			if err := os.Symlink(file, filepath.Base(file)); err != nil {
				t.Skipf("cannot link to the data: %v", err)
			}
		}
		var rewritten strings.Builder
		blocks, copied := fenced.FindAllStringSubmatchIndex(page, -1), 0
		for i := 1; i < len(blocks); i++ {
			if query, output := blocks[i-1], blocks[i]; page[query[2]:query[3]] == "sql data" {
				rewritten.WriteString(page[copied:output[4]] + checkExample(t, page[query[4]:query[5]], page[output[4]:output[5]], false))
				copied = output[5]
			}
		}
		return rewritten.String() + page[copied:]
	}, "docs/guide-*.md")
}
