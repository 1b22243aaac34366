package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/console"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/terminal"
)

func formats() []string {
	return []string{"table", "csv", "tsv", "spreadsheet", "jsonl", "parquet", "baskets", "html"}
}

// chartFormat is the format of --chart.
const chartFormat = "chart"

func (j *job) chooseFormat() (string, error) {
	name := cmp.Or(strings.ToLower(j.format), connect.FormatOf(j.path), j.usualFormat)
	switch {
	case j.chart && (name == "" || name == "table"):
		return chartFormat, nil
	case j.chart && name != "html":
		return "", mistakef("--chart draws text, which does not go with the format %s; for a page with charts, write a .html file", name)
	case name == "" && slices.Contains([]string{".xlsx", ".xls", ".ods", ".avro", ".orc", ".arrow", ".feather", ".zip", ".xz", ".bz2"}, strings.ToLower(filepath.Ext(j.path))):
		return "", mistakef("riffle does not write %s files; use .csv, .jsonl or .parquet, or for a spreadsheet a .csv with --format spreadsheet", filepath.Ext(j.path))
	case name == "" && j.path == "" && j.stdout.Terminal():
		return "table", nil
	case name == "":
		return "csv", nil
	case name == "parquet" && j.path == "" && j.stdout.Terminal():
		return "", mistakef("Parquet is not for a terminal; name a file with -o, or redirect the output")
	case name == "parquet" && connect.Compression(j.path) != "":
		return "", mistakef("Parquet is compressed already, and could not be read if it were again; end the name with .parquet")
	case !slices.Contains(formats(), name):
		return "", mistakef("there is no format %s; %s", name, suggest(name, formats()))
	}
	return name, nil
}

// outputTo returns where results go, and a function that completes the text after the last.
func (j *job) outputTo(w io.Writer, format, script string) (engine.Output, func() error, error) {
	nothing := func() error { return nil }
	switch format {
	case "table":
		return terminal.Tables(w), nothing, nil
	case chartFormat:
		return terminal.Charts(w, j.notice), nothing, nil
	case "html":
		title := filepath.Base(cmp.Or(j.path, "riffle"))
		report, err := console.NewReport(w, strings.TrimSuffix(title, filepath.Ext(title)), withoutSecrets(script))
		return report.Output, report.Close, err
	}
	encode := engine.Encode(w, format)
	return func(r engine.Result) (engine.Sink, error) {
		sink, err := encode(r)
		if err != nil {
			return nil, mistakef("%v", err) // the format does not suit the columns
		}
		return sink, nil
	}, nothing, nil
}

// openOutput returns where results go, and a function that takes the outcome of
// the run, finishes the output to suit it, and returns the outcome of both.
func (j *job) openOutput(format, script string) (engine.Output, func(error) error, error) {
	if j.path == "" {
		if j.stdout.Piped {
			enlargePipe(os.Stdout)
		}
		out, complete, err := j.outputTo(harmlessOn(j.stdout, j.screen, format), format, script)
		return out, func(err error) error { return cmp.Or(err, complete()) }, err
	}
	f, err := connect.CreateOutFile(j.path, 0o666)
	if err != nil {
		return nil, nil, err
	}
	encode, complete, err := j.outputTo(harmlessOn(terminal.Inspect(f.File()), f, format), format, script)
	if err != nil {
		return nil, nil, cmp.Or(err, f.Close(false))
	}
	out := func(r engine.Result) (engine.Sink, error) {
		sink, err := encode(r)
		return &fileSink{Sink: sink, file: f}, err
	}
	return out, func(err error) error {
		if !errors.Is(err, errAbandoned) { // or the run may still be writing
			err = cmp.Or(err, complete())
		}
		// A partial result is worth keeping, but not in place of another file.
		if err == nil || errors.Is(err, engine.ErrInterrupted) && !f.Replaces {
			return cmp.Or(f.Close(true), err)
		}
		closed := f.Close(false)
		if !interrupted(err) {
			return err
		}
		if !f.Published() {
			j.notice("nothing was written to " + j.path)
		}
		return cmp.Or(closed, err)
	}, nil
}

// harmlessOn returns w, which leads to a stream, such that results cannot command a terminal there.
func harmlessOn(to terminal.Stream, w io.Writer, format string) io.Writer {
	if !to.Terminal() || format == "table" || format == chartFormat { // those see to it themselves
		return w
	}
	return terminal.Harmless(w)
}

// fileSink publishes its file as soon as the source shows itself to be live, which
// is when a step follows a Flush: such a query may never end.
type fileSink struct {
	engine.Sink
	file          *connect.OutFile
	flushed, live bool
}

func (s *fileSink) End(step op.Step) error {
	s.live = s.flushed
	return s.Sink.End(step)
}

func (s *fileSink) Flush() error {
	s.flushed = true
	if err := s.Sink.Flush(); err != nil || !s.live {
		return err
	}
	return s.file.Show()
}
