package chart

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/riffledb/riffle/internal/format"
)

// Page is the room that a chart has, in the cells of a terminal.
type Page struct {
	Width, Height int
	Color         bool
}

// colors are those of the series, as ECMA-48 numbers them.
var colors = [...]int{36, 33, 35, 32, 34, 31}

func (p Page) tint(series int, text string) string {
	if !p.Color || text == "" {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[m", colors[series], text)
}

// Text draws the chart, in whole lines that fit the page.
func (d *Data) Text(page Page) string {
	page.Width, page.Height = max(page.Width, 20), max(page.Height, 6)
	series, first, last := map[string][]point{}, math.Inf(1), math.Inf(-1)
	for _, p := range d.points {
		if !math.IsNaN(p.x) {
			series[p.label], first, last = append(series[p.label], p), min(first, p.x), max(last, p.x)
		}
	}
	var lines []string
	if d.spec.Kind == Lines && first < last && (len(series) <= 2*len(colors) || !strings.HasPrefix(d.result.Fields[d.spec.X].Name, "window_")) {
		lines = d.lines(page, series, first, last)
	} else {
		lines = d.bars(page, last)
	}
	return strings.Join(lines, "\n") + "\n"
}

func (d *Data) name(value int) string {
	return format.Harmless(d.result.Fields[d.spec.Values[value].Column].Name)
}

// bars draws the points at x, or all if there is no such axis.
func (d *Data) bars(page Page, x float64) []string {
	points, title := slices.Clone(d.points), d.name(0)
	if !math.IsInf(x, 0) {
		points, title = slices.DeleteFunc(points, func(p point) bool { return p.x != x }), title+" at "+d.place(x)
	}
	if len(points) == 0 {
		return []string{clip(title+": no rows", page.Width)}
	}
	if room := page.Height - 1; len(points) > room {
		slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(math.Abs(b.values[0].y), math.Abs(a.values[0].y)) })
		points, title = points[:room], fmt.Sprintf("%s: the %d largest of %d", title, room, len(points))
	}
	var figures []string
	var labelWidth, figureWidth int
	var least, most float64
	for _, p := range points {
		v := p.values[0]
		figure := short(v.y)
		if v.lower < v.upper {
			figure += " (" + short(v.lower) + " to " + short(v.upper) + ")"
		}
		if d.spec.Kind == Rules {
			figure += ", lift " + short(p.values[1].y)
		}
		figure = clip(figure, page.Width/2-1)
		figures, figureWidth, labelWidth = append(figures, figure), max(figureWidth, width(figure)), max(labelWidth, width(p.label))
		if !math.IsNaN(v.y) {
			least, most = min(least, v.y), max(most, v.y)
		}
	}
	labelWidth = min(labelWidth, page.Width/2, page.Width-figureWidth-5)
	scale := float64(max(page.Width-labelWidth-figureWidth-3, 1)) / cmp.Or(most/2-least/2, 1) / 2
	lines, zero := []string{clip(title, page.Width)}, int(-least*scale)
	for i, p := range points {
		label, lead, bar := clip(p.label, labelWidth), zero, ""
		if y := p.values[0].y; y < 0 {
			lead = zero - int(-y*scale)
			bar = strings.Repeat("█", zero-lead)
		} else if y > 0 {
			eighths := max(int(y*scale*8), 1)
			bar = strings.Repeat("█", eighths/8) + strings.TrimSpace(string([]rune(" ▏▎▍▌▋▊▉")[eighths%8]))
		}
		lines = append(lines, label+strings.Repeat(" ", labelWidth-width(label)+1+lead)+page.tint(0, bar)+" "+figures[i])
	}
	return lines
}

// lines draws a plot for each value. With no colour to tell series apart, each has its own.
func (d *Data) lines(page Page, series map[string][]point, first, last float64) (lines []string) {
	weights := map[string]float64{}
	for name, points := range series {
		slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.x, b.x) })
		for _, p := range points {
			if y := p.values[0].y; !math.IsNaN(y) {
				weights[name] += math.Abs(y)
			}
		}
	}
	names := slices.Sorted(maps.Keys(series))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(weights[b], weights[a]) })
	plots := max((page.Height-2)/4, 1)
	values := min(len(d.spec.Values), plots)
	shown := len(colors)
	if !page.Color {
		shown = min(shown, plots/values)
	}
	names = slices.Sorted(slices.Values(names[:min(len(names), shown)]))
	groups := [][]string{names}
	if !page.Color {
		groups = slices.Collect(slices.Chunk(names, 1))
	}
	const margin = 10
	height := min((page.Height-2)/(values*len(groups))-1, 15)
	for value := range values {
		for _, group := range groups {
			c := newCanvas(page.Width-margin-1, height, first, last)
			title := clip(d.name(value), page.Width/3)
			room := (page.Width-width(title))/len(group) - 4
			for i, name := range group {
				if c.cover(series[name], value); name != "" && room > 0 {
					title += "  " + page.tint(i, "━ ") + clip(name, room)
				}
			}
			for i, name := range group {
				c.trace(series[name], value, i)
			}
			lines = append(append(lines, title), c.text(page, margin)...)
		}
	}
	from, to := d.place(first), d.place(last)
	lead := max(min(margin, page.Width-len(from)-len(to)-1), 0)
	lines = append(lines, clip(strings.Repeat(" ", lead)+from+strings.Repeat(" ", max(page.Width-lead-len(from)-len(to), 1))+to, page.Width))
	if len(names) < len(series) {
		lines = append(lines, clip(fmt.Sprintf("the %d largest of %d series", len(names), len(series)), page.Width))
	}
	return lines
}

// short returns a number in at most nine characters.
func short(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "NULL"
	case size >= 1e15 || size > 0 && size < 1e-3:
		return strconv.FormatFloat(x, 'g', 2, 64)
	case size >= 1e6:
		power := int(math.Log10(size)) / 3
		return strconv.FormatFloat(x/math.Pow(1000, float64(power)), 'g', 4, 64) + "  MGTP"[power:power+1]
	case size >= 1000:
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 4, 64)
}

func measure() *runewidth.Condition { return &runewidth.Condition{StrictEmojiNeutral: true} }

func width(text string) int { return measure().StringWidth(text) }

func clip(text string, cells int) string { return measure().Truncate(text, cells, "…") }
