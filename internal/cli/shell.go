package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/httpapi"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/terminal"
)

const shellHelp = `End a statement with ; and press Enter. Try:
  SELECT city, sum(kwh) FROM read('gen://meters', rows => 10000) GROUP BY city;

  \d [NAME]  list the objects, or the columns of one
  \chart     draw results as charts, or as tables again
  \q         leave; so do exit, quit and Ctrl-D

  Tab        complete a keyword, function, object, column or path
  Up, Down   move through the lines, and then through the history
  Ctrl-R     find an earlier entry that holds what is typed
  Ctrl-C     end the running query, or drop the entry`

// shell runs what is typed, in one session.
type shell struct {
	*job
	session runner
	catalog *httpapi.Catalog // nil until it is needed after an entry
}

// openShell gives the root command its own job: with no command, it is a shell.
func (a *app) openShell(root *cobra.Command) {
	j := &job{app: a}
	flags := root.Flags()
	flags.SortFlags = false
	j.target.declare(flags)
	j.sessionFlags(flags)
	root.RunE = func(_ *cobra.Command, args []string) error {
		switch in := terminal.Inspect(os.Stdin); {
		case len(args) == 0 && in.Terminal() && a.stdout.Terminal():
			return (&shell{job: j}).loop()
		case len(args) == 0 && flags.NFlag() > 0:
			return mistakef("the shell needs a terminal; to run a script from standard input, use riffle run -f -")
		}
		return noCommand(root, args)
	}
}

func (s *shell) loop() (err error) {
	var release func() error
	if s.session, release, err = s.newSession(s.stdout.Redraws); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, release()) }()
	if s.catalog, err = s.readCatalog(); err != nil { // this also tries a server's password
		return err
	}
	where := "Nothing made here is kept; for that, give --data or --server."
	if s.server != "" || s.data != "" {
		where = "Working on " + s.server + s.data + "."
	}
	s.screen.Say("%s", s.stderr.Dim(where+"\nEnd statements with ; and type help for more."))
	past := openHistory()
	e := &terminal.Editor{
		In: bufio.NewReader(os.Stdin), Out: s.stdout, Prompt: "riffle> ", More: "   ...> ",
		Whole: isWhole, Complete: s.complete, History: past.entries,
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt)
	for {
		entry, err := readEntry(e)
		switch word := strings.ToLower(strings.Trim(entry, " \t\n;")); {
		case errors.Is(err, io.EOF) || word == `\q` || word == "exit" || word == "quit":
			return nil
		case err != nil:
			return err
		case word != "":
			e.History = past.add(entry)
			for len(signals) > 0 { // from a Ctrl-C too many
				<-signals
			}
			s.report(s.enter(entry, word, signals))
		}
	}
}

// readEntry leaves the terminal as it found it, so that Ctrl-C is a signal while a query runs.
func readEntry(e *terminal.Editor) (string, error) {
	if !e.Out.Redraws {
		return e.ReadPlain()
	}
	fd := int(os.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	entry, err := e.Read()
	return entry, cmp.Or(err, term.Restore(fd, state))
}

// isWhole reports whether an entry is a command of the shell, or SQL that ends with
// a semicolon outside quotes and comments.
func isWhole(text string) bool {
	switch word := strings.ToLower(strings.TrimSpace(text)); {
	case word == "" || word == "help" || word == "exit" || word == "quit" || word[0] == '\\':
		return true
	}
	tokens, err := sql.Tokens(text)
	if err != nil { // unless a quote or a comment is open, more lines will not mend it
		return strings.HasSuffix(strings.TrimSpace(text), ";") && !strings.Contains(err.Error(), "closed")
	}
	return len(tokens) > 0 && tokens[len(tokens)-1].Key == ";"
}

// enter obeys an entry, of which word is the bare text in lower case.
func (s *shell) enter(entry, word string, signals <-chan os.Signal) error {
	switch {
	case word == "help" || word == `\?`:
		s.screen.Say("%s", shellHelp)
		return nil
	case word == `\chart`:
		s.chart = !s.chart
		s.screen.Say("Results are shown as %s.", map[bool]string{true: "charts", false: "tables"}[s.chart])
		return nil
	case word == `\d` || word == `\dt`:
		return s.listObjects()
	case strings.HasPrefix(word, `\d `):
		entry = "DESCRIBE " + strings.TrimSpace(entry)[3:]
	case word[0] == '\\':
		return mistakef(`the shell has no command %s; type help`, word)
	}
	start := time.Now()
	s.screen, s.catalog = terminal.NewScreen(s.stdout, s.stderr), nil
	form := "table"
	if s.chart {
		form = chartFormat
	}
	err := s.execute(s.session, entry, form, signals)
	stats := s.session.Stats()
	if local, ok := s.session.(*engine.Session); ok {
		s.session = local.Successor()
	}
	if err == nil {
		outcome := "done"
		if stats.RowsOut > 0 {
			outcome = terminal.Rows(stats.RowsOut)
		}
		s.screen.Say("%s", s.stderr.Dim(fmt.Sprintf("%s in %.3f s", outcome, time.Since(start).Seconds())))
	}
	return explain(s.conclude(err, stats, 0), "", entry)
}

func (s *shell) listObjects() error {
	catalog, err := s.readCatalog()
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, o := range catalog.Objects {
		if !o.System {
			fmt.Fprintf(&text, "%s %s\n", s.stdout.Dim(fmt.Sprintf("%-17s", o.Kind)), format.Harmless(o.Name))
		}
	}
	_, err = io.WriteString(s.screen, cmp.Or(text.String(), "There are no objects yet.\n"))
	return err
}

// readCatalog leaves the figures of the session as they are.
func (s *shell) readCatalog() (*httpapi.Catalog, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if client, ok := s.session.(*httpapi.Client); ok {
		return client.Catalog(ctx)
	}
	return httpapi.CatalogOf(ctx, s.session.(*engine.Session).Successor())
}
