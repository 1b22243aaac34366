package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"regexp"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/relay"
)

// maxReportRows is maxRows of web/result.js.
const maxReportRows = 500_000

// Report writes the results of a script as one page that needs no other file.
type Report struct {
	w      io.Writer
	events *relay.Writer
}

// NewReport starts a page that shows script, which must hold no secret.
func NewReport(w io.Writer, title, script string) (*Report, error) {
	imports := map[string]string{}
	if err := addModule(imports, "report.js"); err != nil {
		return nil, err
	}
	importMap, err := json.Marshal(map[string]any{"imports": imports})
	if err != nil {
		return nil, err
	}
	var assets []string
	for _, name := range []string{"uplot/LICENSE", "uplot/uPlot.min.css", "results.css", "uplot/uPlot.iife.min.js"} {
		content, err := files.ReadFile("web/" + name)
		if err != nil {
			return nil, err
		}
		assets = append(assets, string(content))
	}
	style, hash := assets[1]+assets[2], func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	_, err = fmt.Fprintf(w, `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src data: %s %s; style-src %s; require-trusted-types-for 'script'">
<title>%s</title>
<style>%s</style>
<!-- The charts use uPlot.
%s-->
<script>%s</script>
<script type="importmap">%s</script>
<script type="module" src="%s"></script>
<main class="report page">
<h1>%[4]s</h1>
<details class="card"><summary>SQL</summary><pre class="sql">%[10]s</pre></details>
<noscript>This report needs JavaScript.</noscript>
</main>
<script type="application/x-ndjson" id="events">
`, hash(assets[3]), hash(string(importMap)), hash(style), html.EscapeString(title), style, assets[0], assets[3], importMap, imports["report.js"], html.EscapeString(script))
	return &Report{w, relay.NewWriter(scriptText{w}, false)}, err
}

// addModule gives a module, and those that it imports, URLs that hold their text. Such
// a URL has no folder, so they then import each other by bare names.
func addModule(imports map[string]string, name string) error {
	text, err := files.ReadFile("web/" + name)
	if err != nil || imports[name] != "" {
		return err
	}
	from := regexp.MustCompile(`(?m)^(import .* from ")\./(.*)";`)
	imports[name] = "data:text/javascript;base64," + base64.StdEncoding.EncodeToString(from.ReplaceAll(text, []byte(`$1$2";`)))
	for _, match := range from.FindAllSubmatch(text, -1) {
		err = cmp.Or(err, addModule(imports, string(match[2])))
	}
	return err
}

// scriptText writes JSON so that nothing in it can end the element that holds it.
type scriptText struct{ io.Writer }

func (s scriptText) Write(p []byte) (int, error) {
	_, err := s.Writer.Write(bytes.ReplaceAll(p, []byte("<"), []byte(`\u003c`)))
	return len(p), err
}

func (scriptText) Flush() error { return nil }

// Output is an engine.Output. A live result is shown with all its refreshes.
func (r *Report) Output(result engine.Result) (engine.Sink, error) {
	result.Live = false
	sink, err := r.events.Output(result)
	return &counted{Sink: sink}, err
}

// Close ends the page.
func (r *Report) Close() error {
	_, err := io.WriteString(r.w, "</script>\n</html>\n")
	return err
}

// counted refuses more rows than the page would show.
type counted struct {
	engine.Sink
	rows int
}

func (c *counted) Lane() op.Lane {
	lane := c.Sink.Lane()
	return op.Serial(func(b *batch.Batch) error {
		if c.rows += b.Len; c.rows >= maxReportRows {
			return errors.New("a result in a report must have under 500,000 rows; aggregate it, add a LIMIT, or write CSV")
		}
		return op.Send(lane, b)
	})
}
