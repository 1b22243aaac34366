package riffle_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/riffledb/riffle"

// layer returns the height of a package, named by its folder, or -1 if it has none.
// A package imports only those that are lower.
func layer(folder string) int {
	return slices.IndexFunc([][]string{
		{"internal/batch", "internal/sql", "internal/store", "bench/road", "bench/peak"}, // that validator may use none of the product
		{"internal/sketch", "internal/mine", "internal/shed", "internal/learn", "internal/regex"},
		{"internal/format", "internal/gen"},
		{"internal/parquet"},
		{"internal/connect"},
		{"internal/expr", "internal/network"},
		{"internal/agg"},
		{"internal/window"},
		{"internal/cube"},
		{"internal/plan"},
		{"internal/op"},
		{"internal/engine"},
		{"internal/db"},
		{"internal/site", "internal/chart"},
		{"internal/relay"},
		{"internal/console"},
		{".", "internal/terminal", "internal/pgwire", "internal/httpapi"},
		{"internal/cli"},
		{"cmd/riffle"},
		// These serve tests and benchmarks, so they may import all of the product, and it none of them.
		{"internal/batch/batchtest", "internal/store/storetest", "internal/servetest"},
		{"internal/reference"},
		{"bench", "bench/launch", "release"},
	}, func(folders []string) bool { return slices.Contains(folders, folder) })
}

func TestImportsPointDown(t *testing.T) {
	eachGoFile(t, ".", func(path string, file *ast.File) {
		folder := filepath.ToSlash(filepath.Dir(path))
		if layer(folder) < 0 {
			t.Errorf("%s is in no layer; add %s to layer()", path, folder)
			return
		}
		for _, spec := range file.Imports {
			rest, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if imported := filepath.ToSlash(filepath.Clean("." + rest)); ours && layer(imported) >= layer(folder) {
				t.Errorf("%s imports %s, which is not below it", path, imported)
			}
		}
	})
}

// Operators and windows are state machines, so that the same input always gives the same output.
func TestOperatorsHaveNoGoroutineOrClock(t *testing.T) {
	clock := []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTicker", "NewTimer"}
	for _, folder := range []string{"internal/op", "internal/window"} {
		eachGoFile(t, folder, func(path string, file *ast.File) {
			for node := range ast.Preorder(file) {
				switch n := node.(type) {
				case *ast.GoStmt:
					t.Errorf("%s starts a goroutine", path)
				case *ast.SelectorExpr:
					if n.Sel.Name == "Go" { // as of a sync.WaitGroup
						t.Errorf("%s starts a goroutine", path)
					} else if x, ok := n.X.(*ast.Ident); ok && x.Name == "time" && slices.Contains(clock, n.Sel.Name) {
						t.Errorf("%s calls time.%s", path, n.Sel.Name)
					}
				}
			}
		})
	}
}

// eachGoFile parses the Go files under root for every system, other than tests.
func eachGoFile(t *testing.T, root string, visit func(path string, file *ast.File)) {
	t.Helper()
	files := 0
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && path != root && (d.Name() == "testdata" || strings.HasPrefix(d.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if files++; err == nil {
			visit(path, file)
		}
		return err
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d Go files under %s: %v", files, root, err)
	}
}
