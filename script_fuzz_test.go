package riffle_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/riffledb/riffle/internal/engine"
)

// FuzzScript garbles the cases of testdata/sql with pieces of each other. Whatever the
// result means, it must not make the planner or an operator fail in itself.
func FuzzScript(f *testing.F) {
	paths, _ := filepath.Glob("testdata/sql/*.txtar")
	folders, cases := make([]string, len(paths)), make([][][]string, len(paths))
	token := regexp.MustCompile(`'[^']*'|"[^"]*"|[\w.]+|=>|::|[<>!]=|<>|\|\||\S`)
	outside := regexp.MustCompile(`://|'/|\.\.|--|follow|rate =>|stdin`) // so that a script reads its own folder alone, and ends
	for i, name := range paths {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			f.Fatal(err)
		}
		folders[i] = f.TempDir()
		for _, file := range archive.Files {
			if path.Ext(file.Name) != ".sql" && !isExpectation(archive, file.Name) {
				writeFile(f, filepath.Join(folders[i], file.Name), file.Data)
			} else if path.Ext(file.Name) == ".sql" && !outside.Match(file.Data) {
				cases[i] = append(cases[i], token.FindAllString(string(file.Data), -1))
			}
		}
		f.Add(uint64(i))
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		r, i := rand.New(rand.NewPCG(seed, 1)), seed%uint64(len(paths))
		t.Chdir(folders[i])
		for range min(20, len(cases[i])) {
			donors := cases[i]
			if other := cases[r.IntN(len(cases))]; len(other) > 0 && r.IntN(3) == 0 {
				donors = other
			}
			text := strings.Join(garble(r, cases[i][r.IntN(len(cases[i]))], donors[r.IntN(len(donors))]), " ")
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			err := engine.NewSession(engine.Config{Threads: 2, Memory: 64 << 20}).Run(ctx, text, engine.Encode(io.Discard, "csv"))
			cancel()
			if fault, ok := errors.AsType[*engine.Fault](err); ok {
				t.Errorf("in %s: %s\n%v\n%s", paths[i], text, fault, fault.Stack)
			}
		}
	})
}

// garble makes a change or two to some tokens. A piece of the donor goes between the tokens
// that it had around it, so that the result often parses.
func garble(r *rand.Rand, tokens, donor []string) []string {
	odd := strings.Split("NULL|0|- 1|1.5|1e308|9223372036854775807|''|TRUE|[ ]|window_end|window_start|row_number|count(*)|( SELECT 1 )|INTERVAL 1 MONTH", "|")
	tokens = slices.Clone(tokens)
	for changes, tries := 1+r.IntN(2), 0; changes > 0 && tries < 200 && len(tokens) > 2 && len(donor) > 2; tries++ {
		at, from := 1+r.IntN(len(tokens)-1), 1+r.IntN(len(donor)-1)
		isOperand := tokens[at-1] != "FROM" && tokens[at-1] != "AS" && strings.ContainsAny(tokens[at], "abcdefghijklmnopqrstuvwxyz0123456789")
		switch end := min(from+r.IntN(12), len(donor)-1); {
		case tries%16 == 15 && isOperand && r.IntN(3) == 0:
			tokens = slices.Insert(tokens, at, []string{"-", "NOT", "DISTINCT"}[r.IntN(3)])
		case tries%16 == 15 && isOperand:
			tokens[at] = odd[r.IntN(len(odd))]
		case tokens[at-1] == donor[from-1] && slices.Contains(tokens[at:], donor[end]):
			tokens = slices.Replace(tokens, at, at+slices.Index(tokens[at:], donor[end]), donor[from:end]...)
		default:
			continue
		}
		changes--
	}
	return tokens
}
