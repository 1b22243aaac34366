package main

import (
	"flag"
	"fmt"
	"html"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "draw the chart of the benchmarks page again")

func TestTheChartShowsThePage(t *testing.T) {
	page, err := os.ReadFile("../docs/benchmarks.md")
	if err != nil {
		t.Fatal(err)
	}
	const path = "../docs/benchmarks.svg"
	want := drawLeads(leadsOf(string(page)))
	if *update {
		err = os.WriteFile(path, []byte(want), 0o644)
	}
	if got, _ := os.ReadFile(path); err != nil || string(got) != want {
		t.Fatalf("%s is out of date (%v); run go test ./bench -run Chart -update", path, err)
	}
}

// lead is how many times faster riffle is than one peer, in each case of one section.
type lead struct {
	name   string
	ratios []float64
}

// leadsOf reads the ratios whose target is a least one, and those beside it that have none.
func leadsOf(page string) (leads []*lead) {
	var section string
	var header []string
	leastOrNone, unit := regexp.MustCompile(`^([\d.]+x: .*)?$`), regexp.MustCompile(`,? (ms|MB)$`)
	for line := range strings.Lines(page) {
		if title, found := strings.CutPrefix(line, "## "); found {
			section = strings.TrimSpace(title)
		}
		cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "| "), " |\n"), " | ")
		if cells[0] == "case" {
			header = cells
		}
		if len(cells) != len(header) || cells[0] == "geometric mean" {
			continue
		}
		for i := 1; i+1 < len(header); i++ {
			r, err := strconv.ParseFloat(strings.TrimSuffix(cells[i], "x"), 64)
			if err != nil || header[i] != "ratio" || header[i+1] != "target" || !leastOrNone.MatchString(cells[i+1]) {
				continue
			}
			name := strings.TrimSuffix(section+": "+unit.ReplaceAllString(header[i-1], ""), ": peer")
			at := slices.IndexFunc(leads, func(l *lead) bool { return l.name == name })
			if at < 0 {
				at, leads = len(leads), append(leads, &lead{name: name})
			}
			leads[at].ratios = append(leads[at].ratios, r)
		}
	}
	return leads
}

func drawLeads(leads []*lead) string {
	const top, step = 50, 24
	var svg strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	x, bottom := axis{least: -0.5, most: 3, from: 290, to: 900}, top+step*len(leads)
	line(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 920 %d" font-family="sans-serif" font-size="12" fill="#333">`, bottom+20)
	line(`<rect width="100%%" height="100%%" fill="white"/>`)
	line(`<text x="%g" y="22" font-size="13" font-weight="bold">The peer's time over riffle's: a dot for each case</text>`, x.from)
	for _, r := range []float64{0.5, 1, 2, 5, 10, 20, 50, 100, 1000} {
		at := x.at(math.Log10(r))
		line(`<path d="M%.0f %dV%d" stroke="%s"/>`, at, top-step/2, bottom-step/2, map[bool]string{true: "#333", false: "#ddd"}[r == 1])
		line(`<text x="%.0f" y="%d" text-anchor="middle">%gx</text>`, at, bottom+6, r)
	}
	for i, l := range leads {
		line(`<text x="%g" y="%d" text-anchor="end">%s</text>`, x.from-10, top+step*i+4, html.EscapeString(l.name))
		for _, r := range l.ratios {
			line(`<circle cx="%.0f" cy="%d" r="4" fill="#0072b2" opacity="0.55"/>`, x.at(math.Log10(r)), top+step*i)
		}
	}
	return svg.String() + "</svg>\n"
}
