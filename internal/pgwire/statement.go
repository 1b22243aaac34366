package pgwire

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sql"
)

// statement is one statement of a script. It is riffle's own, with a tree, or one of
// PostgreSQL's that concern the connection alone, or neither if it is empty.
type statement struct {
	script string
	offset int // of the text that the tree's positions count from

	tree    sql.Statement
	params  int
	foreign bool // the tree may name things of PostgreSQL's

	local   func(*conn) (tag string, err error)
	ends    bool // local ends a transaction or a part of one
	declare *declaration
	fetch   *fetch

	oids     []uint32      // of the parameters
	promised []batch.Field // the columns that the client has been told of
}

type declaration struct {
	name string
	hold bool
}

type fetch struct {
	cursor string
	count  int64
	move   bool
}

func (st *statement) givesRows() bool {
	switch st.tree.(type) {
	case *sql.Query, *sql.Subscribe, *sql.Show, *sql.Explain, *sql.Describe:
		return st.declare == nil
	}
	return st.fetch != nil && !st.fetch.move
}

// writes reports whether a statement changes anything that outlasts the connection.
func writes(st sql.Statement) bool {
	switch st := st.(type) {
	case nil, *sql.Query, *sql.Subscribe, *sql.Show, *sql.Explain, *sql.Describe:
		return false
	case *sql.Copy:
		return st.Rows == nil || st.Path != nil
	}
	return true
}

// read parses a script.
func (c *conn) read(script string) (statements []*statement, err error) {
	if len(script) > c.options.MaxStatement {
		return nil, failf(limitExceeded, "%d bytes of SQL are over the limit of %d", len(script), c.options.MaxStatement).
			hintf("send rows with COPY, and large values as parameters")
	} else if !utf8.ValidString(script) {
		return nil, failf(notUTF8, "the statement is not UTF-8")
	}
	st := &statement{script: script}
	tokens, err := sql.Tokens(script)
	for err == nil && len(tokens) > 0 {
		end := slices.IndexFunc(tokens, func(t sql.Token) bool { return t.Key == ";" })
		if end < 0 {
			end = len(tokens)
		}
		if end > 0 {
			st = &statement{script: script}
			statements, err = append(statements, st), st.read(&words{tokens: tokens[:end]})
		}
		tokens = tokens[min(end+1, len(tokens)):]
	}
	if err == nil {
		return statements, nil
	}
	f := classify(st.locate(err))
	if _, coded := err.(*failure); !coded && f.code != notSupported { //nolint:errorlint // nothing here wraps
		f.code = syntaxError
	}
	return nil, f
}

func (st *statement) read(w *words) error {
	switch {
	case w.accept("begin"), w.accept("start", "transaction"):
		w.any("work", "transaction")
		st.local = readBegin(w)
	case w.at("commit"), w.at("end"), w.at("rollback"), w.at("abort"):
		st.local, st.ends = readEnd(w), true
	case w.at("savepoint"), w.at("release"):
		st.local = readSavepoint(w)
	case w.accept("set"):
		st.local = readSet(w)
	case w.accept("reset"):
		st.local = readReset(w)
	case w.accept("show", "transaction", "isolation", "level"):
		st.tree, st.foreign = &sql.Show{Name: sql.Ident{Name: "transaction_isolation"}}, true
	case w.accept("declare"):
		return st.readDeclare(w)
	case w.at("fetch"), w.at("move"):
		st.fetch = readFetch(w)
	case w.at("close"), w.at("deallocate"), w.at("discard"):
		st.local = readRelease(w)
	default:
		return st.readTree(w.tokens)
	}
	return w.end()
}

// readTree parses one of riffle's statements.
func (st *statement) readTree(tokens []sql.Token) error {
	var text string
	st.offset = tokens[0].Pos
	text, st.foreign = plain(st.script, tokens)
	trees, err := sql.Parse(text)
	if err != nil || len(trees) == 0 {
		return err
	}
	if st.tree = trees[0]; strings.ContainsAny(text, "$?") {
		st.params = sql.Params(st.tree)
	}
	return nil
}

func (st *statement) readDeclare(w *words) error {
	st.declare = &declaration{name: w.name()}
	if w.at("binary") || w.at("scroll") {
		return failf(notSupported, "a %s cursor is not supported", strings.ToUpper(w.tokens[w.i].Key)).hintf("cursors only go forward")
	}
	w.any("insensitive", "asensitive")
	w.accept("no", "scroll")
	w.expect("cursor")
	st.declare.hold = w.accept("with", "hold")
	w.accept("without", "hold")
	if w.expect("for"); w.err != nil || w.done() {
		w.fail("a query")
		return w.err
	}
	if err := st.readTree(w.tokens[w.i:]); err != nil {
		return err
	}
	if !(&statement{tree: st.tree}).givesRows() {
		return failf(syntaxError, "a cursor is for a query or a SUBSCRIBE")
	}
	return nil
}

func readFetch(w *words) *fetch {
	f := &fetch{move: w.any("fetch", "move") == "move", count: 1}
	if w.any("prior", "first", "last", "absolute", "relative", "backward", "-") != "" {
		w.err = failf(notSupported, "cursors only go forward")
	}
	if w.any("next", "forward"); w.accept("all") {
		f.count = math.MaxInt64
	} else if !w.done() && !w.tokens[w.i].Name {
		var err error
		if f.count, err = strconv.ParseInt(w.tokens[w.i].Text, 10, 64); err != nil || f.count < 0 {
			w.fail("a number of rows")
		}
		w.i++
	}
	w.any("from", "in")
	f.cursor = w.name()
	return f
}

// readRelease parses CLOSE, DEALLOCATE and DISCARD.
func readRelease(w *words) func(*conn) (string, error) {
	verb, name := w.any("close", "deallocate", "discard"), ""
	if verb == "deallocate" {
		w.accept("prepare")
	}
	if verb == "discard" {
		w.expect("all")
	} else if !w.accept("all") {
		name = w.name()
	}
	return func(c *conn) (tag string, err error) {
		switch {
		case name != "" && verb == "close":
			_, err = c.portal(name)
			c.closePortal(name)
			return "CLOSE CURSOR", err
		case name != "":
			_, err = c.statement(name)
			c.deallocate(name)
			return "DEALLOCATE", err
		case verb == "close":
			c.closePortals(true)
			return "CLOSE CURSOR ALL", nil
		case verb == "discard":
			c.closePortals(true)
			err = c.restore(c.settings.initial)
		}
		for name := range c.statements {
			if name != "" {
				c.deallocate(name)
			}
		}
		return strings.ToUpper(verb) + " ALL", err
	}
}
