package sql

import (
	"strings"
	"testing"
)

func TestRender(t *testing.T) {
	long := strings.Repeat("x", 100)
	for _, c := range []struct{ before, fault, after, want string }{
		{"SELECT 1;\r\nSELECT a ", "FORM", " t\r\nmore", "(line 2, column 10)\n  SELECT a FORM t\n           ^^^^"},
		{"\t'日本' ", "数", "", "(line 1, column 7)\n   '日本' 数\n          ^^"},
		{"'\x1b[2J\u202e' ", "a", "", "(line 1, column 9)\n  '\ufffd[2J\ufffd' a\n          ^"},
		{"1 +", "", "", "(line 1, column 4)\n  1 +\n     ^"},
		{"", "'a\nb'", "", "(line 1, column 1)\n  'a\n  ^^"},
		{long, "y", long, "(line 1, column 101)\n  ..." + long[:60] + "y" + long[:39] + "...\n" + strings.Repeat(" ", 65) + "^"},
	} {
		err := Errorf(Span{len(c.before), len(c.before + c.fault)}, "bad").Suggest("totl", []string{"total"})
		want := "bad " + c.want + "\nhint: did you mean total?"
		if got := err.Render(c.before + c.fault + c.after); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
	if got := (&Error{Pos: 50, End: -1, Msg: "bad"}).Render("a"); got != "bad (line 1, column 2)\n  a\n   ^" {
		t.Errorf("a range outside the text gave %q", got)
	}
}

func TestNearest(t *testing.T) {
	candidates := []string{"channel", "Count", "counts", "ts", "größe", "frequent_itemsets"}
	for name, want := range map[string]string{
		"chanel": "channel", "COUNT": "Count", "cuont": "Count", "countss": "counts", "st": "ts", "GRÖSE": "größe",
		"frequentitemset": "frequent_itemsets", "x": "", "price": "", "": "",
	} {
		if got, ok := Nearest(name, candidates); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", name, got, ok, want)
		}
	}
}
