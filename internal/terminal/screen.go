// Package terminal shows results and progress to a person: tables, a table that is
// redrawn in place, and a progress bar that keeps out of the way of both.
package terminal

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// Stream is standard output or standard error.
type Stream struct {
	io.Writer
	// Size returns the cells of the terminal. It is nil if there is no terminal.
	Size func() (width, height int)
	// Redraws says that there is a terminal, and that it obeys cursor movements.
	Redraws bool
	// Color says that it redraws, and that NO_COLOR is not set.
	Color bool
	// Piped says that another program reads the stream, and may print what it reads.
	Piped bool
}

// Inspect finds out where f leads.
func Inspect(f *os.File) Stream {
	s, fd := Stream{Writer: f}, int(f.Fd())
	if info, err := f.Stat(); err == nil {
		s.Piped = info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
	}
	if !term.IsTerminal(fd) {
		return s
	}
	s.Redraws = os.Getenv("TERM") != "dumb" && enableEscapes(f)
	s.Color = s.Redraws && os.Getenv("NO_COLOR") == ""
	s.Size = func() (int, int) {
		if width, height, err := term.GetSize(fd); err == nil && width > 0 && height > 0 {
			return width, height
		}
		return 80, 24
	}
	return s
}

// Terminal reports whether the stream leads to a terminal.
func (s Stream) Terminal() bool { return s.Size != nil }

const (
	eraseRight = "\x1b[K"
	// eraseBelow starts from the second column, since some terminals take erasing from
	// the top corner as a cue to save the screen in their history.
	eraseBelow = " \x1b[J\r"
	// Text that is to be erased must not wrap, or its lines could not be counted.
	noWrap, wrap = "\x1b[?7l", "\x1b[?7h"
)

// Screen shares a terminal between two streams. Below the text that stays there may
// be a frame, on the first, and then a status line, on the second; both move down
// to make way for more text. Any goroutine may call its methods.
type Screen struct {
	out, err Stream

	mu     sync.Mutex
	frame  []byte // whole lines; the cursor is on the line after them
	status string
	muted  bool // the status line is gone for good
}

// NewScreen returns a screen on standard output and standard error.
func NewScreen(out, err Stream) *Screen { return &Screen{out: out, err: err, muted: !err.Redraws} }

// Write writes results, in whole lines.
func (s *Screen) Write(p []byte) (int, error) {
	if s.out.Piped {
		s.Mute() // the reader may now print at any time
	}
	if !s.out.Terminal() {
		return s.out.Write(p)
	}
	return s.insert(s.out, p)
}

// Say writes a line to standard error. A failure has nowhere to be reported.
func (s *Screen) Say(format string, args ...any) {
	_, _ = s.insert(s.err, fmt.Appendf(nil, format+"\n", args...))
}

func (s *Screen) insert(to Stream, text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !to.Terminal() {
		return to.Write(text)
	}
	frame := s.frame
	if to.Redraws && len(frame)+len(s.status) > 0 {
		_, _ = io.WriteString(to, s.rewind()+eraseBelow) // a failure will come again
	}
	n, err := to.Write(text)
	if s.frame = nil; err == nil {
		err = s.draw(frame)
	}
	return n, err
}

// rewind returns the movement to the start of the frame.
func (s *Screen) rewind() string {
	if lines := countLines(s.frame); lines > 0 {
		return fmt.Sprintf("\r\x1b[%dA", lines)
	}
	return "\r"
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// Redraw replaces the frame by other lines, fewer than the terminal's height.
func (s *Screen) Redraw(frame []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.draw(frame)
}

// draw writes over the old frame, in one piece and without erasing it first, so
// that nothing flickers.
func (s *Screen) draw(frame []byte) (err error) {
	if len(frame)+len(s.frame) > 0 {
		text := append([]byte(s.rewind()+noWrap), bytes.ReplaceAll(frame, []byte{'\n'}, []byte(eraseRight+"\n"))...)
		if countLines(frame) < countLines(s.frame) {
			text = append(text, eraseBelow...)
		}
		_, err = s.out.Write(append(text, wrap...))
	}
	if s.frame = frame; s.status != "" {
		s.drawStatus()
	}
	return err
}

func (s *Screen) drawStatus() { _, _ = io.WriteString(s.err, "\r"+noWrap+s.status+eraseRight+wrap) }

// setStatus reports whether there is still a status line to set.
func (s *Screen) setStatus(line string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.muted {
		s.status = line
		s.drawStatus()
	}
	return !s.muted
}

// Mute erases the status line, and allows no other.
func (s *Screen) Mute() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.muted = true; s.status != "" {
		s.status = ""
		s.drawStatus()
	}
}

// Close erases the status line, and leaves the frame as text that stays.
func (s *Screen) Close() {
	s.Mute()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frame = nil
}
