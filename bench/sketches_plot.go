package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A panel is a chart of error against bytes, with both axes logarithmic.
type panel struct {
	title  string
	curves []curve
	shares bool // the other axis is a share, and not bytes
}

type curve struct {
	name   string
	points []point
}

type point struct{ bytes, error float64 }

const (
	panelWidth, panelHeight = 460, 330
	// The sides of the chart within a panel, and the least error that it shows.
	chartLeft, chartRight, chartTop, chartBottom = 75, 435, 40, 250
	leastError                                   = 1e-7
)

// plot returns SVG that shows the panels two abreast.
func plot(panels []panel) string {
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" fill="#333">`+"\n",
		2*panelWidth, (len(panels)+1)/2*panelHeight)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	for i, p := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n", i%2*panelWidth, i/2*panelHeight)
		p.draw(&svg)
		svg.WriteString("</g>\n")
	}
	return svg.String() + "</svg>\n"
}

// An axis maps the powers of ten from least to most onto a stretch of the page.
type axis struct{ least, most, from, to float64 }

func newAxis(values []float64, from, to float64) axis {
	least := math.Floor(math.Log10(slices.Min(values)))
	return axis{least, max(math.Ceil(math.Log10(slices.Max(values))), least+1), from, to}
}

func (a axis) at(power float64) float64 {
	return a.from + (a.to-a.from)*(power-a.least)/(a.most-a.least)
}

func (p panel) draw(svg *strings.Builder) {
	line := func(format string, args ...any) { fmt.Fprintf(svg, format+"\n", args...) }
	var sizes, errors []float64
	for i, c := range p.curves {
		p.curves[i].points = slices.DeleteFunc(c.points, func(at point) bool { return at.error < leastError })
		for _, at := range p.curves[i].points {
			sizes, errors = append(sizes, at.bytes), append(errors, at.error)
		}
	}
	line(`<text x="%d" y="24" font-size="13" font-weight="bold">%s</text>`, chartLeft, p.title)
	if len(sizes) == 0 {
		return
	}
	x, y := newAxis(sizes, chartLeft, chartRight), newAxis(errors, chartBottom, chartTop)
	for power := x.least; power <= x.most; power++ {
		if p.shares {
			x.rule(svg, power, percentLabel(power))
		} else {
			x.rule(svg, power, fmt.Sprintf("%.0f %s", math.Pow(10, math.Mod(power, 3)), []string{"B", "KB", "MB", "GB"}[int(power)/3]))
		}
	}
	for power := y.least; power <= y.most; power++ {
		y.rule(svg, power, percentLabel(power))
	}
	for i, c := range p.curves {
		var places [][2]float64
		for _, at := range c.points {
			places = append(places, [2]float64{x.at(math.Log10(at.bytes)), y.at(math.Log10(at.error))})
		}
		drawCurve(svg, i, c.name, places)
	}
}

func percentLabel(power float64) string {
	return strconv.FormatFloat(math.Pow10(int(power)+2), 'f', -1, 64) + "%"
}

// rule draws a line across the chart at a value of the axis, with a label. The vertical axis runs upwards.
func (a axis) rule(svg *strings.Builder, value float64, label string) {
	if at := a.at(value); a.from < a.to {
		fmt.Fprintf(svg, `<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%s</text>`+"\n",
			at, chartTop, chartBottom, chartBottom+18, label)
	} else {
		fmt.Fprintf(svg, `<path d="M%d %.0fH%d" stroke="#ddd"/><text x="%d" y="%.0f" text-anchor="end">%s</text>`+"\n",
			chartLeft, at, chartRight, chartLeft-6, at+4, label)
	}
}

// drawCurve draws the i'th curve of a chart through some places on the page, and its key.
func drawCurve(svg *strings.Builder, i int, name string, places [][2]float64) {
	line := func(format string, args ...any) { fmt.Fprintf(svg, format+"\n", args...) }
	colour := []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"}[i]
	radius, dashes := 3.5, "none"
	if i == 2 { // it may lie on the one before
		radius, dashes = 2, "5"
	}
	var path []string
	for _, at := range places {
		path = append(path, fmt.Sprintf("%.1f,%.1f", at[0], at[1]))
		line(`<circle cx="%.1f" cy="%.1f" r="%g" fill="%s"/>`, at[0], at[1], radius, colour)
	}
	line(`<polyline points="%s" fill="none" stroke="%s" stroke-width="2" stroke-dasharray="%s"/>`, strings.Join(path, " "), colour, dashes)
	left, top := chartLeft+i%3*115, chartBottom+38+i/3*18
	line(`<circle cx="%d" cy="%d" r="5" fill="%s"/><text x="%d" y="%d">%s</text>`, left+5, top, colour, left+15, top+4, name)
}
