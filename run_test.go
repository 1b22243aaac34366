package riffle_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
)

var update = flag.Bool("update", false, "rewrite the expected output of the scripts and examples that are run")

// outcome is all that a user sees of a script.
type outcome struct {
	csv string // the results
	err string // the error that stopped it, as the command shows it
	log string // notices and rows set aside
}

// run runs a script in a new session.
func run(t testing.TB, config engine.Config, text string) outcome {
	t.Helper()
	var csv, log strings.Builder
	config.Notice = func(notice string) { fmt.Fprintf(&log, "notice: %s\n", notice) }
	config.Reject = func(r connect.Reject) { fmt.Fprintf(&log, "set aside: %v: %s\n", r.Reason, r.Record) }
	err := engine.NewSession(config).Run(t.Context(), text, engine.Encode(&csv, "csv"))
	got := outcome{csv: csv.String(), log: log.String()}
	if fault, ok := errors.AsType[*engine.Fault](err); ok {
		t.Fatalf("%s\n%v\n%s", text, fault, fault.Stack)
	} else if mistake, ok := errors.AsType[*sql.Error](err); ok {
		got.err = mistake.Render(text) + "\n"
	} else if err != nil {
		got.err = err.Error() + "\n"
	}
	return got
}

// runOnFiles runs a script in the working folder, whose file named stdin, if there
// is one, is the standard input. The number of threads must make no difference.
func runOnFiles(t *testing.T, text string) outcome {
	t.Helper()
	stdin, _ := os.ReadFile("stdin")
	one := run(t, engine.Config{Threads: 1, Stdin: strings.NewReader(string(stdin))}, text)
	four := run(t, engine.Config{Threads: 4, Stdin: strings.NewReader(string(stdin))}, text)
	if one != four {
		t.Errorf("%s\nwith one thread:\n%swith four:\n%s", text, one.csv+one.err+one.log, four.csv+four.err+four.log)
	}
	return one
}

func writeFile(t testing.TB, path string, data []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
		t.Fatal(err)
	}
}

// eachFile runs a subtest for each file that a pattern matches, in an empty working
// folder. The subtest returns the file as it should be, which -update writes back.
func eachFile(t *testing.T, test func(t *testing.T, text string) string, patterns ...string) {
	for _, pattern := range patterns {
		absolute, err := filepath.Abs(pattern)
		if err != nil {
			t.Fatal(err)
		}
		paths, _ := filepath.Glob(absolute)
		for _, path := range paths {
			t.Run(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), func(t *testing.T) {
				data, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				t.Chdir(t.TempDir())
				if text := test(t, string(data)); *update && text != string(data) {
					writeFile(t, path, []byte(text))
				}
			})
		}
	}
}
