package main

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// testSweep runs every query of the sweep, so it fails for a new function that needs a line of calls.
func testSweep(t *testing.T, b *bench) {
	needDuckDB(t)
	s := &sweep{bench: b}
	var queries []string
	for _, f := range s.families() {
		for _, p := range f.probes {
			if p.sql != "" {
				queries = append(queries, p.sql)
			}
		}
	}
	script, err := s.onTables(strings.Join(queries, ";\n"), tinyRows)
	path := filepath.Join(b.dir, "sweep.sql")
	if err = cmp.Or(err, os.WriteFile(path, []byte(script), 0o600)); err == nil {
		err = program(b.binary, "run", "-f", path).writeTo(io.Discard)
	}
	if err != nil {
		t.Error(err)
	}
	if s.query("wrong", "SELECT sum(i) FROM $t", "SELECT sum(j) FROM $t").check(tinyRows) == nil {
		t.Error("two different answers passed as agreeing")
	}
}

func TestFaults(t *testing.T) {
	took := func(ms, mb int64) usage {
		return usage{time: time.Duration(ms) * time.Millisecond, peak: mb * megabyte}
	}
	usual := finding{tiny: took(1, 20), whole: took(100, 40)}
	withPeer := probe{theirs: func(int) (usage, error) { return usage{}, nil }}
	for want, x := range map[string]finding{
		"":                                {probe: withPeer, tenth: took(90, 40), whole: took(900, 400), peer: took(800, 300)},
		"slower than its peer":            {probe: withPeer, tenth: took(10, 40), whole: took(100, 40), peer: took(50, 40)},
		"more memory than its peer":       {probe: withPeer, tenth: took(10, 40), whole: took(100, 400), peer: took(100, 40)},
		"slower than its neighbours":      {tenth: took(60, 40), whole: took(600, 40)},
		"more memory than its neighbours": {tenth: took(10, 40), whole: took(100, 400)},
		"steep growth":                    {tenth: took(5, 40), whole: took(400, 40)},
		"slow on a tiny input":            {tiny: took(50, 20), tenth: took(60, 40), whole: took(100, 40)},
	} {
		if got := x.faults(usual); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
