package chart

import (
	"fmt"
	"math"
	"strings"
)

// canvas is a grid of Braille patterns, each two dots wide and four high.
type canvas struct {
	width, height            int // in cells
	left, right, bottom, top float64
	dots                     []uint8
	series                   []int // the last to mark each cell
}

func newCanvas(width, height int, left, right float64) *canvas {
	return &canvas{width, height, left, right, math.Inf(1), math.Inf(-1), make([]uint8, width*height), make([]int, width*height)}
}

// cover widens the vertical axis to hold a value of the points.
func (c *canvas) cover(points []point, value int) {
	for _, p := range points {
		v := p.values[value]
		for _, y := range [...]float64{v.y, v.lower, v.upper} {
			if !math.IsNaN(y) {
				c.bottom, c.top = min(c.bottom, y), max(c.top, y)
			}
		}
	}
}

// share returns how far x is from a to b, without overflow.
func share(x, a, b float64) float64 {
	if s := (x/2 - a/2) / (b/2 - a/2); s >= 0 && s <= 1 {
		return s
	}
	return 0.5
}

func (c *canvas) dot(x, y float64) (column, row float64) {
	return share(x, c.left, c.right) * float64(2*c.width-1), share(y, c.top, c.bottom) * float64(4*c.height-1)
}

func (c *canvas) mark(column, row float64, series int) {
	x, y := int(math.Round(column)), int(math.Round(row))
	cell := y/4*c.width + x/2
	c.dots[cell] |= [4][2]uint8{{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}[y%4][x%2]
	c.series[cell] = series
}

// trace joins the points, which are in order, except across a NULL. Bounds are dotted.
func (c *canvas) trace(points []point, value, series int) {
	x0, y0, dotted := math.NaN(), 0.0, math.Inf(-1)
	for _, p := range points {
		v := p.values[value]
		if math.IsNaN(v.y) {
			x0 = math.NaN()
			continue
		}
		x, y := c.dot(p.x, v.y)
		c.mark(x, y, series)
		for step, steps := 1.0, math.Ceil(max(math.Abs(x-x0), math.Abs(y-y0))); step < steps; step++ {
			c.mark(x0+(x-x0)*step/steps, y0+(y-y0)*step/steps, series)
		}
		if x0, y0 = x, y; v.lower < v.upper && x >= dotted+4 {
			_, low := c.dot(p.x, v.lower)
			_, high := c.dot(p.x, v.upper)
			c.mark(x, low, series)
			c.mark(x, high, series)
			dotted = x
		}
	}
}

// text returns the rows, each after a margin that holds the axis.
func (c *canvas) text(page Page, margin int) (lines []string) {
	for row := range c.height {
		label, axis := "", "│"
		if c.bottom <= c.top && (row == 0 || row == c.height-1 || row == c.height/2 && c.height > 4) {
			s := float64(row) / float64(c.height-1)
			label, axis = short(c.top*(1-s)+c.bottom*s), "┤"
		}
		var line strings.Builder
		for cell := row * c.width; cell < (row+1)*c.width; cell++ {
			if c.dots[cell] == 0 {
				line.WriteByte(' ')
			} else {
				line.WriteString(page.tint(c.series[cell], string(0x2800+rune(c.dots[cell]))))
			}
		}
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%*s%s%s", margin, label+" ", axis, &line), " "))
	}
	return lines
}
