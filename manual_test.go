package riffle_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// fenced matches a code block, and captures its label and its body.
var fenced = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$")

// TestManual runs the examples of the README and the manual. An example is a block
// labelled "sql" whose next block is labelled "csv", for its exact output, or
// "text error", for the error that it must fail with. A block with "file=NAME" in its
// label is an input of the examples below it, and the file stdin is the standard input.
//
// To rewrite the outputs on one page: go test . -run Manual/PAGE -update
func TestManual(t *testing.T) {
	eachFile(t, func(t *testing.T, page string) string {
		var rewritten strings.Builder
		script, copied := "", 0
		for _, at := range fenced.FindAllStringSubmatchIndex(page, -1) {
			label, body := page[at[2]:at[3]], page[at[4]:at[5]]
			if _, name, ok := strings.Cut(label, " file="); ok {
				writeFile(t, name, []byte(body))
			} else if script != "" && (label == "csv" || label == "text error") {
				t.Run(fmt.Sprint("line", strings.Count(page[:at[0]], "\n")+1), func(t *testing.T) {
					body = checkExample(t, script, body, label != "csv")
				})
				rewritten.WriteString(page[copied:at[4]] + body)
				copied = at[5]
			}
			if script = ""; label == "sql" {
				script = body
			}
		}
		return rewritten.String() + page[copied:]
	}, "README.md", "docs/*.md")
}

// checkExample returns what the page should show as the outcome of a script.
func checkExample(t *testing.T, script, want string, fails bool) string {
	result := runOnFiles(t, script)
	got := result.csv
	if fails {
		got = result.err
	}
	if fails != (result.err != "") {
		t.Fatalf("%sgives:\n%s%swant:\n%s", script, result.csv, result.err, want)
	}
	if got != want && !*update {
		t.Errorf("%sgives:\n%swant:\n%s", script, got, want)
	}
	return got
}
