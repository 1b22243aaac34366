package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

func (a *app) runCommand() *cobra.Command {
	var file string
	j := &job{app: a}
	c := &cobra.Command{
		Use:   "run {SQL | -f FILE}",
		Short: "Run SQL statements and print their results",
		Long: `Run SQL statements in order and print their results.

Ctrl-C ends the input and prints what is open. The exit status is 0 if the run is
complete, 1 if it failed, 2 for a mistake in the call or the SQL, and 3 if rows were
set aside or the result is partial.`,
		Example: `  riffle run "SELECT * FROM 'orders.csv' WHERE amount > 100"
  riffle run "SELECT window_end, count(*) FROM 'log.jsonl.gz' [LAST 1 HOUR EVERY 10 MINUTES]"
  riffle run "SELECT frequent_itemsets(items, support => 0.02) FROM 'baskets.dat'"
  tail -f log.jsonl | riffle run "SELECT status, count(*) FROM stdin GROUP BY status"
  riffle run -f report.sql -o report.jsonl --set time_zone=Europe/Paris
  riffle run --chart "SELECT window_end, avg(kwh) FROM 'meters.csv' [EVERY 1 HOUR]"
  riffle run -f report.sql -o report.html
  riffle run --server http://127.0.0.1:7420 "SUBSCRIBE busiest"`,
		RunE: func(_ *cobra.Command, args []string) error {
			script, err := readScript(file, args)
			if err != nil {
				return err
			}
			if file != "-" {
				j.stdin = os.Stdin
			}
			return explain(j.run(script), file, script)
		},
	}
	flags := c.Flags()
	flags.StringVarP(&file, "file", "f", "", "read the statements from this `file`, or with - from standard input")
	j.outputFlags(flags, "a table on a terminal, otherwise csv")
	flags.BoolVar(&j.chart, "chart", false, "draw each result as lines or bars")
	j.sessionFlags(flags)
	j.target.declare(flags)
	return c
}

func readScript(file string, args []string) (string, error) {
	var text []byte
	var err error
	switch {
	case file == "" && len(args) > 0 && isFile(args[len(args)-1]):
		return "", notSQL(args[len(args)-1])
	case file == "" && len(args) == 1:
		return args[0], nil
	case file == "" && len(args) == 0:
		return "", mistakef(`there is nothing to run; give SQL, as in: riffle run "SELECT 1", or a script with -f`)
	case file == "":
		return "", mistakef(`the SQL must be one argument, not %d; put it in quotes, as in: riffle run "SELECT 1"`, len(args))
	case len(args) > 0:
		return "", mistakef("give either SQL or a script with -f, not both")
	case file == "-":
		text, err = io.ReadAll(os.Stdin)
	default:
		text, err = os.ReadFile(file)
	}
	if err != nil {
		return "", mistakef("cannot read the script %s: %v", file, cause(err))
	}
	return strings.TrimPrefix(string(text), "\ufeff"), nil
}

// isFile reports whether an argument names a file, and could not be meant as SQL or a command.
func isFile(arg string) bool {
	info, err := os.Stat(arg)
	return err == nil && info.Mode().IsRegular() && strings.Contains(arg, ".") && !strings.Contains(arg, " ")
}

// notSQL says what to do with a file that was given as an argument.
func notSQL(path string) error {
	if strings.EqualFold(filepath.Ext(path), ".sql") {
		return mistakef("to run a script, use: riffle run -f %s", path)
	}
	return mistakef(`a file is named in the SQL, as in: riffle run "SELECT * FROM '%s' LIMIT 10"`, path)
}

// explain shows a mistake in the SQL at its place in the script.
func explain(err error, file, script string) error {
	mistake, ok := errors.AsType[*sql.Error](err)
	switch {
	case !ok:
		return err
	case file == "" || file == "-":
		return &ending{mistaken, mistake.Render(script)}
	}
	return &ending{mistaken, format.Harmless(file) + ": " + mistake.Render(script)}
}
