package terminal

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"unicode"
)

// Editor reads entries of one or more lines from a terminal that is in raw mode.
type Editor struct {
	In  *bufio.Reader
	Out Stream
	// Prompt leads an entry's first line, and More the others. They are ASCII, of one length.
	Prompt, More string
	// Whole reports whether Enter ends an entry, rather than starts another line.
	Whole func(text string) bool
	// Complete returns the end of before that is to be completed, and what it may become.
	Complete func(before, text string) (word string, options []string)
	// History holds the entries so far, oldest first. The caller adds to it.
	History []string

	text   []rune
	at     int    // the cursor
	row    int    // of the cursor, among those drawn
	recall int    // the entry of History that is shown, or its length
	draft  string // what was typed before one was recalled
}

const (
	pasteOn, pasteOff = "\x1b[?2004h", "\x1b[?2004l"
	pasteEnd          = "\x1b[201~"
)

// Read returns the next entry, or io.EOF. Ctrl-C gives an empty one.
func (e *Editor) Read() (string, error) {
	e.text, e.at, e.row, e.recall = nil, 0, 0, len(e.History)
	e.write(pasteOn)
	defer e.write(pasteOff)
	for {
		if e.In.Buffered() == 0 {
			e.draw(true)
		}
		key, err := e.key()
		switch {
		case err != nil:
			return "", err
		case key == "\x04" && len(e.text) == 0:
			e.leave("")
			return "", io.EOF
		case key == "\x03":
			e.leave("^C")
			return "", nil
		case (key == "\r" || key == "\n") && e.Whole(string(e.text)):
			e.leave("")
			return string(e.text), nil
		}
		e.press(key)
	}
}

// key reads a character, or an escape sequence.
func (e *Editor) key() (string, error) {
	r, _, err := e.In.ReadRune()
	key := string(r)
	if r != '\x1b' || e.In.Buffered() == 0 { // a terminal sends a sequence in one piece
		return key, err
	}
	for more := true; more && err == nil; {
		r, _, err = e.In.ReadRune()
		more, key = len(key) == 1 && (r == '[' || r == 'O') || len(key) > 1 && r < '@', key+string(r)
	}
	return strings.Replace(key, "\x1bO", "\x1b[", 1), err
}

func (e *Editor) press(key string) {
	start, end := e.line(e.at)
	switch key {
	case "\r", "\n", "\x1b\r":
		e.insert("\n")
	case "\t":
		e.complete()
	case "\x1b[200~":
		e.paste()
	case "\x02", "\x1b[D":
		e.at = max(e.at-1, 0)
	case "\x06", "\x1b[C":
		e.at = min(e.at+1, len(e.text))
	case "\x1bb", "\x1b[1;5D", "\x1b[1;3D":
		e.at = e.word(-1)
	case "\x1bf", "\x1b[1;5C", "\x1b[1;3C":
		e.at = e.word(1)
	case "\x01", "\x1b[H", "\x1b[1~":
		e.at = start
	case "\x05", "\x1b[F", "\x1b[4~":
		e.at = end
	case "\x10", "\x1b[A":
		e.move(start-1, -1)
	case "\x0e", "\x1b[B":
		e.move(end+1, 1)
	case "\x12":
		e.search()
	case "\x7f", "\x08":
		e.erase(max(e.at-1, 0), e.at)
	case "\x04", "\x1b[3~":
		e.erase(e.at, min(e.at+1, len(e.text)))
	case "\x17", "\x1b\x7f":
		e.erase(e.word(-1), e.at)
	case "\x15":
		e.erase(start, e.at)
	case "\x0b":
		e.erase(e.at, end)
	case "\x0c":
		e.write("\x1b[H\x1b[2J")
		e.row = 0
	default:
		if !unicode.IsControl([]rune(key)[0]) {
			e.insert(key)
		}
	}
}

func (e *Editor) insert(text string) {
	e.text = slices.Insert(e.text, e.at, []rune(text)...)
	e.at += len([]rune(text))
}

func (e *Editor) erase(from, to int) { e.text, e.at = slices.Delete(e.text, from, to), from }

// paste takes text as it is, so that its tabs and line ends do nothing.
func (e *Editor) paste() {
	var text strings.Builder
	for !strings.HasSuffix(text.String(), pasteEnd) {
		b, err := e.In.ReadByte()
		if err != nil {
			return // the next key reports it
		}
		text.WriteByte(b)
	}
	e.insert(strings.NewReplacer("\r\n", "\n", "\r", "\n", pasteEnd, "").Replace(text.String()))
}

// line returns the ends of the line that a position is on.
func (e *Editor) line(at int) (start, end int) {
	for start = at; start > 0 && e.text[start-1] != '\n'; {
		start--
	}
	for end = at; end < len(e.text) && e.text[end] != '\n'; {
		end++
	}
	return start, end
}

// word returns the far end of the next word, in a direction of -1 or 1.
func (e *Editor) word(direction int) int {
	at := e.at
	for inWord := false; ; at += direction {
		next := at + min(direction, 0)
		if next < 0 || next == len(e.text) || inWord && !IsWordRune(e.text[next]) {
			return at
		}
		inWord = IsWordRune(e.text[next])
	}
}

// IsWordRune reports whether r may be in a name that has no quotes.
func IsWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// move goes to the line that a position is on, or if there is none, a step through the history.
func (e *Editor) move(to, step int) {
	if browsing := e.recall < len(e.History) && e.at == len(e.text) && string(e.text) == e.History[e.recall]; browsing || to < 0 || to > len(e.text) {
		e.show(e.recall + step)
		return
	}
	here, _ := e.line(e.at)
	start, end := e.line(to)
	e.at = min(start+e.at-here, end)
}

func (e *Editor) show(entry int) {
	if e.recall == len(e.History) {
		e.draft = string(e.text)
	}
	if entry >= 0 && entry <= len(e.History) {
		e.recall, e.text = entry, []rune(append(slices.Clip(e.History), e.draft)[entry])
		e.at = len(e.text)
	}
}

// search recalls the next older entry that holds what was typed.
func (e *Editor) search() {
	e.show(-1) // this only keeps the draft
	for entry := e.recall - 1; entry >= 0; entry-- {
		if strings.Contains(strings.ToLower(e.History[entry]), strings.ToLower(e.draft)) {
			e.show(entry)
			return
		}
	}
}

// complete adds what all the options share, or if that is nothing, lists them.
func (e *Editor) complete() {
	word, options := e.Complete(string(e.text[:e.at]), string(e.text))
	if len(options) == 0 {
		return
	}
	shared, typed := []rune(options[0]), len([]rune(word))
	for _, option := range options {
		for !strings.HasPrefix(strings.ToLower(option), strings.ToLower(string(shared))) {
			shared = shared[:len(shared)-1]
		}
	}
	if len(shared) > typed || len(options) == 1 {
		e.erase(e.at-typed, e.at)
		e.insert(string(shared))
		return
	}
	e.list(options)
}

// ReadPlain is Read for a terminal that is not in raw mode, and cannot redraw.
func (e *Editor) ReadPlain() (text string, err error) {
	for prompt := e.Prompt; ; prompt = e.More {
		e.write(prompt)
		line, err := e.In.ReadString('\n')
		if text += line; err != nil || e.Whole(text) {
			return strings.TrimSpace(text), err
		}
	}
}
