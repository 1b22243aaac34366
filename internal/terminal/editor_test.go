package terminal

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
)

func editorOn(keys string, out io.Writer) *Editor {
	return &Editor{
		In: bufio.NewReader(strings.NewReader(keys)), Out: Stream{Writer: out, Size: func() (int, int) { return 12, 4 }}, Prompt: "> ", More: ". ",
		History: []string{"first;", "two\nlines;", "last;"},
		Whole:   func(text string) bool { return strings.HasSuffix(text, ";") },
		Complete: func(before, _ string) (word string, options []string) {
			word = before[strings.LastIndexByte(before, ' ')+1:]
			for _, option := range []string{"select", "sum_a", "sum_é"} {
				if strings.HasPrefix(option, word) {
					options = append(options, option)
				}
			}
			return word, options
		},
	}
}

func TestEditor(t *testing.T) {
	const up, down, left = "\x1b[A", "\x1bOB", "\x1b[D"
	for keys, want := range map[string]string{
		"a\rb;\r":                            "a\nb;",
		"語c;" + left + left + "b\x01a\r":     "a語bc;",
		"ab\rcde;" + up + "X" + down + "Y\r": "abX\ncdeY;",
		"one two\x17\x7f;\r":                 "one;",
		"ab cd\x1bb\x0b\x15x;\r":             "x;",
		up + up + up + up + "\r":             "first;",
		"new" + up + down + ";\r":            "new;",
		up + up + left + up + "!\r":          "two!\nlines;",
		"st\x12\x12\r":                       "first;",
		"se\t su\t\t\x1b[3~;\r":              "select sum_;",
		"\x1b[200~a;\r\n\tb;\x1b[201~\r":     "a;\n\tb;",
		"a\x1b[15~\x07;\r":                   "a;",
		"dropped\x03":                        "",
	} {
		if got, err := editorOn(keys, io.Discard).Read(); got != want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", keys, got, err, want)
		}
	}
	if _, err := editorOn("a\x7f\x04b;\r", io.Discard).Read(); !errors.Is(err, io.EOF) {
		t.Errorf("Ctrl-D gives %v", err)
	}
}

func TestEditorWrapsByCells(t *testing.T) {
	e := editorOn("", io.Discard)
	e.text, e.at = []rune("ab語語語語語\n\x1b"), 6
	if rows, row, column := e.layout(12); strings.Join(rows, "|") != `> ab語語語|語語|. \x1b` || row != 1 || column != 2 {
		t.Errorf("got %q, with the cursor at %d, %d", rows, row, column)
	}
}

func FuzzEditor(f *testing.F) {
	f.Add("ab\r\x1b[A\x1b[200~x\x1b[201~\t\x12\x17;\r")
	f.Fuzz(func(t *testing.T, keys string) {
		e := editorOn(keys, io.Discard)
		for err := error(nil); err == nil; {
			if _, err = e.Read(); e.at < 0 || e.at > len(e.text) {
				t.Fatalf("the cursor is at %d in %q", e.at, e.text)
			}
		}
	})
}
