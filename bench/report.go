package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"
)

const megabyte = 1e6

// skip is an error that is no failure: something that a suite or case needs is missing.
type skip string

func (s skip) Error() string { return string(s) }

func (b *bench) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(b.out, format, args...)
}

// outcome counts a failure, gives its whole cause on standard error, and returns one line for the report.
func (b *bench) outcome(name string, err error) string {
	if reason, ok := errors.AsType[skip](err); ok {
		return "skipped: " + string(reason)
	}
	b.failed++
	fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
	line, _, _ := strings.Cut(err.Error(), "\n")
	return "**FAILED**: " + strings.ReplaceAll(line, "|", `\|`)
}

// A table prints its rows as they are measured, and nothing if no case is chosen.
type table struct {
	*bench
	caption string
	columns []string
	begun   bool
}

// table starts a table whose first column is the case's name.
func (b *bench) table(caption string, columns ...string) *table {
	return &table{bench: b, caption: caption, columns: columns}
}

// run adds the row of a case, if -only chooses it.
func (t *table) run(name string, measure func() ([]string, error)) {
	if !t.only.MatchString(name) {
		return
	}
	cells, err := measure()
	if err != nil {
		cells = []string{t.outcome(name, err)}
	}
	t.row(name, cells...)
}

func (t *table) row(name string, cells ...string) {
	if !t.begun {
		t.begun = true
		t.printf("\n%s\n\n| case | %s |\n|---|%s\n", t.caption, strings.Join(t.columns, " | "), strings.Repeat("---|", len(t.columns)))
	}
	padded := make([]string, len(t.columns))
	copy(padded, cells)
	t.printf("| %s | %s |\n", name, strings.Join(padded, " | "))
}

// verdict counts a target as met or missed, and returns its cell.
func (b *bench) verdict(target string, met bool) string {
	if met {
		b.met++
		return target + ": met"
	}
	b.missed++
	return target + ": **missed**"
}

func (b *bench) atLeast(ratio, target float64) string {
	return b.verdict(fmt.Sprintf("%gx", target), ratio >= target)
}

func (b *bench) memoryWithin(peak, limit int64) string {
	if peak == 0 {
		return "not measured"
	}
	return b.verdict("at most "+mb(limit), peak <= limit)
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func geometricMean(ratios []float64) float64 {
	var sum float64
	for _, r := range ratios {
		sum += math.Log(r)
	}
	return math.Exp(sum / float64(len(ratios)))
}

func times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

func mb(bytes int64) string { return fmt.Sprintf("%.0f", float64(bytes)/megabyte) }

// ms prints milliseconds to about three figures.
func ms(d time.Duration) string {
	x, decimals := ratio(d, time.Millisecond), 0
	for limit := 100.0; x < limit && decimals < 4; limit /= 10 {
		decimals++
	}
	return fmt.Sprintf("%.*f", decimals, x)
}
