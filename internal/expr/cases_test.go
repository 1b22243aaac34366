package expr

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the expected results and the reference page")

// testCase is a line of a file in testdata:
//
//	expression  ==>  TYPE value  !!  why DuckDB differs, if it does
//
// Other lines are blank, comments, or "zone NAME" for the cases below.
type testCase struct {
	line                int
	text, want, differs string
	zone                *time.Location
}

const resultMark, differsMark = "  ==>  ", "  !!  "

func forEachFile(t *testing.T, run func(t *testing.T, path string, lines []string, cases []testCase)) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			lines, zone := strings.Split(string(data), "\n"), time.UTC
			var cases []testCase
			for i, line := range lines {
				if name, ok := strings.CutPrefix(line, "zone "); ok {
					if zone, err = time.LoadLocation(name); err != nil {
						t.Fatal(err)
					}
				} else if line != "" && line[0] != '#' {
					c := testCase{line: i, zone: zone}
					line, c.differs, _ = strings.Cut(line, differsMark)
					c.text, c.want, _ = strings.Cut(line, resultMark)
					cases = append(cases, c)
				}
			}
			run(t, path, lines, cases)
		})
	}
}

func (c testCase) binder(hide int) *binder {
	return &binder{env: Env{Zone: c.zone, Now: 1_700_000_000_000_000}, hide: hide}
}

func describe(v *batch.Vector, i int, zone *time.Location) string {
	text := textOf(v, i, zone)
	if strings.TrimSpace(text) != text || text == "" {
		text = "'" + text + "'"
	}
	return v.Type.String() + " " + text
}

// value evaluates the case as a constant.
func (c testCase) value() (*batch.Vector, error) {
	e, err := c.binder(0).parse(c.text)
	if err != nil {
		return nil, err
	}
	return evalConstant(e)
}

func TestCases(t *testing.T) {
	forEachFile(t, func(t *testing.T, path string, lines []string, cases []testCase) {
		for _, c := range cases {
			v, err := c.value()
			got := fmt.Sprint("error: ", err)
			if err == nil {
				got = describe(v, 0, c.zone)
				checkOnColumns(t, c, v.Type, got)
			}
			if got != c.want && !*rewrite {
				t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
			}
			lines[c.line] = strings.TrimSuffix(c.text+resultMark+got+differsMark+c.differs, differsMark)
		}
		if *rewrite {
			writeFile(t, path, strings.Join(lines, "\n"))
		}
	})
}

func writeFile(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// checkOnColumns runs a case again with ever more of its literals in columns,
// between rows of NULLs, so far as it still binds.
func checkOnColumns(t *testing.T, c testCase, typ batch.Type, want string) {
	for hide := 1; ; hide++ {
		b := c.binder(hide)
		e, err := b.parse(c.text)
		if err != nil || len(b.columns) < hide || !e.Type.Equal(typ) {
			return
		}
		p, nulls := Compile([]*Expr{e}, b.layout()), make([]any, hide)
		for _, rows := range [][][]any{{b.values}, {nulls, b.values, nulls, b.values}, {b.values, b.values}} {
			out, err := p.Eval(b.batchOf(rows...))
			if err != nil {
				if _, alone := p.Eval(b.batchOf(nulls)); alone == nil || len(rows) != 4 {
					t.Errorf("%s, with %d columns: %v", c.text, hide, err)
				}
			} else if got := describe(out[0], len(rows)-1, c.zone); got != want {
				t.Errorf("%s, with %d columns\n got %s\nwant %s", c.text, hide, got, want)
			}
		}
	}
}

func TestCasesAgainstDuckDB(t *testing.T) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("duckdb is not on PATH")
	}
	forEachFile(t, func(t *testing.T, _ string, _ []string, cases []testCase) {
		theirs := askDuckDB(t, cases)
		for _, c := range cases {
			ours, err := c.value()
			their, answered := theirs[c.line]
			same := err != nil && !answered || err == nil && answered && agrees(ours, their, c.zone)
			switch {
			case c.differs != "":
				if same && c.suitsDuckDB() {
					t.Logf("%s is listed as a difference, but this DuckDB agrees", c.text)
				}
			case same:
			case err != nil:
				t.Errorf("%s: %v, but DuckDB gives %s", c.text, err, their)
			case !answered:
				t.Errorf("%s gives %s, but DuckDB fails", c.text, describe(ours, 0, c.zone))
			default:
				t.Errorf("%s gives %s, but DuckDB gives %s", c.text, describe(ours, 0, c.zone), their)
			}
		}
	})
}

// suitsDuckDB is false for the cases that would have it build a huge value or load an extension.
func (c testCase) suitsDuckDB() bool {
	return c.differs != "has a higher limit" && c.differs != "needs an extension"
}

// askDuckDB returns the text of each result, by line. Cases that fail are left out.
func askDuckDB(t *testing.T, cases []testCase) map[int]string {
	script, zone := "SET autoinstall_known_extensions = false;\n", (*time.Location)(nil)
	for _, c := range cases {
		if !c.suitsDuckDB() {
			continue
		}
		if c.zone != zone {
			script, zone = script+fmt.Sprintf("SET TimeZone = '%s';\n", c.zone), c.zone
		}
		text := c.text
		if v, err := c.value(); err == nil && (v.Type.Kind == batch.Array || v.Type.Kind == batch.Row) {
			text = "to_json(" + text + ")"
		}
		script += fmt.Sprintf("SELECT %d AS line, coalesce((%s)::VARCHAR, 'NULL') AS text;\n", c.line, text)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "duckdb", "-json", "-init", os.DevNull)
	cmd.Stdin = strings.NewReader(".bail off\n" + script)
	out, _ := cmd.Output() // it fails if any case does
	if ctx.Err() != nil {
		t.Fatal("duckdb did not finish; mark the case that it cannot do")
	}
	results := map[int]string{}
	for d := json.NewDecoder(bytes.NewReader(out)); d.More(); {
		var rows []struct {
			Line int
			Text string
		}
		if err := d.Decode(&rows); err != nil {
			t.Fatal(err)
		}
		for _, r := range rows {
			results[r.Line] = strings.ReplaceAll(r.Text, "\n", `\n`)
		}
	}
	return results
}

// agrees allows for how each side spells a value, and for rounding in a DOUBLE.
func agrees(ours *batch.Vector, theirs string, zone *time.Location) bool {
	text := textOf(ours, 0, zone)
	switch kind := ours.Type.Kind; {
	case text == theirs || ours.IsNull(0):
		return text == theirs
	case kind.Numeric():
		x, err := strconv.ParseFloat(strings.Replace(theirs, "-nan", "nan", 1), 64)
		y := numberAt(ours, 0)
		return err == nil && (batch.CompareFloats(x, y) == 0 || kind == batch.Float && math.Abs(x-y) <= 1e-14*math.Abs(x))
	}
	e, err := Coerce(Env{Zone: zone}, String(theirs), ours.Type)
	return err == nil && textOf(batch.VectorOf(e.Type, e.Value), 0, zone) == text
}
