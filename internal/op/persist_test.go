package op

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// forgetful are the operators that hold nothing from one step to the next.
var forgetful = []string{
	"Discard", "Outlet", "counter", "expander", "mapper", "signer", "dispatch", "gauge",
	"Tee",                     // its consumers say again that they have had enough
	"joinInput", "unionInput", // ways into another
	"omitting",            // it counts for a notice
	"Bundle",              // it is flushed before a checkpoint
	"Latest", "wholeOver", // no standing query has one
}

func TestEveryOperatorPersistsOrHasNoState(t *testing.T) {
	paths, _ := filepath.Glob("*.go")
	methods := map[string][]string{}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Recv != nil {
				receiver := f.Recv.List[0].Type
				if star, ok := receiver.(*ast.StarExpr); ok {
					receiver = star.X
				}
				if name, ok := receiver.(*ast.Ident); ok {
					methods[name.Name] = append(methods[name.Name], f.Name.Name)
				}
			}
		}
	}
	for name, has := range methods {
		if slices.Contains(has, "End") && !slices.Contains(has, "Persist") && !slices.Contains(forgetful, name) {
			t.Errorf("%s has no Persist: write one and pass it to Env.Keep, or list the type here if it has no state", name)
		}
	}
}
