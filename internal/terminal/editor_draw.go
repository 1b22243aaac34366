package terminal

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/riffledb/riffle/internal/format"
)

const maxListed = 60

// write leaves a failure to the next read, which a terminal that has gone fails too.
func (e *Editor) write(text string) { _, _ = io.WriteString(e.Out, text) }

func cells(text string) int {
	return (&runewidth.Condition{StrictEmojiNeutral: true}).StringWidth(text)
}

// layout wraps the text, so that the terminal need not, and finds the cursor.
func (e *Editor) layout(width int) (rows []string, row, column int) {
	var line strings.Builder
	line.WriteString(e.Out.Bold(e.Prompt))
	used := len(e.Prompt)
	newRow := func(lead string) {
		rows, used = append(rows, line.String()), len(lead)
		line.Reset()
		line.WriteString(e.Out.Dim(lead))
	}
	for i := 0; ; i++ {
		shown := " "
		if i < len(e.text) && !unicode.IsSpace(e.text[i]) {
			shown = format.Harmless(string(e.text[i]))
		}
		if used+cells(shown) >= width && i < len(e.text) && e.text[i] != '\n' {
			newRow("")
		}
		if i == e.at {
			row, column = len(rows), used
		}
		switch {
		case i == len(e.text):
			return append(rows, line.String()), row, column
		case e.text[i] == '\n':
			newRow(e.More)
		default:
			line.WriteString(shown)
			used += cells(shown)
		}
	}
}

// draw replaces what was drawn. While it is edited, a long entry shows only the rows
// around the cursor, since those that leave the screen cannot be redrawn.
func (e *Editor) draw(editing bool) {
	width, height := e.Out.Size()
	rows, row, column := e.layout(width)
	if editing && len(rows) > height {
		first := min(max(row-height/2, 0), len(rows)-height)
		rows, row = rows[first:first+height], row-first
	}
	move := func(n int, direction string) string {
		if n == 0 {
			return ""
		}
		return fmt.Sprintf("\x1b[%d%s", n, direction)
	}
	e.write("\r" + move(e.row, "A") + strings.Join(rows, eraseRight+"\r\n") + "\x1b[J\r" + move(len(rows)-1-row, "A") + move(column, "C"))
	e.row = row
}

// leave shows the whole entry and a mark, and goes to the line after.
func (e *Editor) leave(mark string) {
	at := e.at
	e.at = len(e.text)
	e.draw(false)
	e.write(mark + "\r\n")
	e.at, e.row = at, 0
}

// list shows options in columns, below the entry.
func (e *Editor) list(options []string) {
	e.leave("")
	if len(options) > maxListed {
		options = append(options[:maxListed:maxListed], fmt.Sprintf("… %d more", len(options)-maxListed))
	}
	width, _ := e.Out.Size()
	column := 0
	for i := range options {
		options[i] = format.Harmless(options[i])
		column = max(column, cells(options[i])+2)
	}
	for i, option := range options {
		if across := max(width/column, 1); i%across == across-1 || i == len(options)-1 {
			e.write(option + "\r\n")
		} else {
			e.write(option + strings.Repeat(" ", column-cells(option)))
		}
	}
}
