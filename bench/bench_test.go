package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/riffledb/riffle/bench/road"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "-hold" {
		n, _ := strconv.Atoi(os.Args[2])
		fmt.Println(len(bytes.Repeat([]byte{1}, n)))
		return
	}
	m.Run()
}

func testPeakMemoryIsTheChildsOwn(t *testing.T, b *bench) {
	if runtime.GOOS == "windows" {
		t.Skip("memory is not measured on Windows")
	}
	ballast := bytes.Repeat([]byte{1}, 200*megabyte)
	for _, held := range []int64{0, 30 * megabyte} {
		u, err := b.measure(program(os.Args[0], "-hold", fmt.Sprint(held)))
		if err != nil || u.peak < held || u.peak >= int64(len(ballast)) {
			t.Errorf("holding %d bytes: peak %d, error %v", held, u.peak, err)
		}
	}
	if u, err := b.measure(program("true")); err != nil || u.peak > 15*megabyte {
		t.Errorf("a tiny program: peak %d, error %v", u.peak, err)
	}
	runtime.KeepAlive(ballast)
}

func TestDigest(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"1,a\n2,b", "2,b\n1,a", true},
		{"1,a\n2,b", "1,b\n2,a", false},
		{"1\n1\n2", "2\n3\n3", false},
		{"ab,c", "a,bc", false},
		{`"a",`, "a,", true},
		{"20.0,908.000,1e3", "20,908,1000", true},
		{"0.30000000000000004,907.9999999999999", "0.3,908", true},
		{"12345678.001", "12345678.002", false},
		{"9007199254740993", "9007199254740992", false},
		{"007", "7", false},
		{"2025-01-01T00:00:01.5Z", "2025-01-01 00:00:01.500", true},
		{"2025-01-01T00:00:01.5Z", "2025-01-01 00:00:01.501", false},
	} {
		a, errA := digestCSV(strings.NewReader(strings.Repeat("x,", strings.Count(lines([]byte(c.a))[0], ",")) + "x\n" + c.a))
		b, errB := digestCSV(strings.NewReader(strings.Repeat("y,", strings.Count(lines([]byte(c.b))[0], ",")) + "y\n" + c.b))
		if err := errors.Join(errA, errB); err != nil || (a == b) != c.same {
			t.Errorf("%q and %q: same is %v, error %v", c.a, c.b, a == b, err)
		}
	}
}

func TestWordsAreDistinct(t *testing.T) {
	seen := map[string]bool{}
	for n := range 100_000 {
		word := inWords(strconv.Itoa(n))
		if seen[word] || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") != "" {
			t.Fatalf("%d becomes %q", n, word)
		}
		seen[word] = true
	}
}

func TestItemsInEveryRow(t *testing.T) {
	if got := itemsInEveryRow([]string{"a b c d", "b a a d", "e d c a"}); got != 2 {
		t.Errorf("got %d, want a and d", got)
	}
}

func TestFlinkJobs(t *testing.T) {
	jobs, err := flinkJobs([]string{"q0", "q1"}, []string{"200 92", "1700 920000", "190 92", "java.lang.OutOfMemoryError"})
	if err != nil || jobs["q0"].time.Milliseconds() != 1500 || jobs["q0"].rows != 920000 || jobs["q1"].err == nil {
		t.Errorf("got %+v, error %v", jobs, err)
	}
}

// TestWithRiffle builds riffle once for all the tests that run it.
func TestWithRiffle(t *testing.T) {
	b := &bench{dir: t.TempDir(), scale: 1, runs: 1, threads: 2, only: regexp.MustCompile(""), out: io.Discard}
	if _, err := b.prepare(); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]func(*testing.T, *bench){
		"disagreement": testDisagreement, "missing": testMissing, "wrong itemsets": testWrongItemsets,
		"files": testFiles, "nexmark": testNexmark, "road": testRoad, "sweep": testSweep, "peak": testPeakMemoryIsTheChildsOwn,
	} {
		t.Run(name, func(t *testing.T) { test(t, b) })
	}
}

func (b *bench) report(args ...string) (string, error) {
	var out strings.Builder
	err := run(append(args, "-riffle", b.binary, "-dir", b.dir, "-runs", "1"), &out)
	return out.String(), err
}

func testDisagreement(t *testing.T, b *bench) {
	for _, pair := range [][2]string{{"SELECT 1", "SELECT 2"}, {"SELECT 1", "SELECT nothing"}, {"SELECT 1 WHERE false", "SELECT 1 WHERE false"}} {
		if _, err := agree(b.riffle(pair[0]), b.riffle(pair[1])); err == nil {
			t.Errorf("%q passed as agreeing", pair)
		}
	}
}

func testMissing(t *testing.T, b *bench) {
	t.Setenv("PATH", t.TempDir())
	out, err := b.report("itemsets", "files", "nexmark")
	if err != nil || strings.Count(out, "skipped: ") != 3 {
		t.Errorf("error %v, report:\n%s", err, out)
	}
}

func testWrongItemsets(t *testing.T, b *bench) {
	other := *b
	other.dir = t.TempDir()
	other.data = other.dir
	if _, err := other.cached("baskets/chess.dat.gz", func(w io.Writer) error {
		packed := gzip.NewWriter(w)
		_, err := io.WriteString(packed, strings.Repeat("1 2\n", 1000))
		return errors.Join(err, packed.Close())
	}); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	other.out = &out
	itemsets{bench: &other, spelling: "words"}.oneShotTable()
	if other.failed != 1 || !strings.Contains(out.String(), "riffle gave {rows:3 sum:3000}") || strings.Contains(out.String(), "mean") {
		t.Errorf("%d failed, report:\n%s", other.failed, &out)
	}
}

func needDuckDB(t *testing.T) {
	if _, err := duckdbVersion(); err != nil {
		t.Skip(err)
	}
}

func testFiles(t *testing.T, b *bench) {
	needDuckDB(t)
	out, err := b.report("files", "-scale", "0.005", "-only", "hopping csv|(filter|tumbling|median) jsonl")
	if err != nil || strings.Count(out, "| 2x: ") != 4 {
		t.Errorf("error %v, report:\n%s", err, out)
	}
}

// testNexmark checks every query on dense events, and those that depend on the day or hour on events that span two days.
func testNexmark(t *testing.T, b *bench) {
	needDuckDB(t)
	for perSecond, names := range map[float64][]string{200: nexmarkQueries(), 0.1: {"q10", "q14", "q15", "q16", "q17"}} {
		dir, err := b.nexmarkTables(15_000, perSecond)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			t.Run(name+" "+filepath.Base(dir), func(t *testing.T) {
				t.Parallel()
				if _, _, err := b.checkNexmark(name, dir); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

// testRoad checks the script's answers, but not their delays, on traffic that soon has jams and accidents.
func testRoad(t *testing.T, b *bench) {
	if page, err := os.ReadFile("../docs/linear-road.md"); !strings.Contains(string(page), strings.TrimSpace(query("road/answers"))) {
		t.Errorf("the manual does not show the script as it is; error %v", err)
	}
	trial := roadTrial{expressways: 2, replayed: 600, paced: 1}
	expected, err := b.roadExpected(trial)
	if err != nil || expected.Tolled == 0 || expected.Owing == 0 {
		t.Fatalf("%d tolls and %d balances above 0, error %v", expected.Tolled, expected.Owing, err)
	}
	run, err := b.driveRoad(trial)
	if err != nil {
		t.Fatal(err)
	}
	for kind := range road.Kinds {
		if v := run.answers.Judge(expected.Tally, kind, 0, math.MaxInt); !v.Right() || v.Expected == 0 {
			t.Errorf("%s: %+v", kind, v)
		}
	}
}
