package connect

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/gen"
)

// Generator describes a source of made-up rows, gen://Name.
type Generator struct {
	Name   string
	Format string // the file format that suits it
	Help   string // one line
}

// Generators returns all the generators.
func Generators() []Generator {
	var list []Generator
	for _, k := range gen.Kinds() {
		list = append(list, Generator{k.Name, k.Format, k.Help})
	}
	return list
}

// openGenerator opens gen://KIND. Any option that the generator does not know is an error.
func openGenerator(uri string, opts Options, _ Env) (Source, error) {
	name := strings.TrimPrefix(uri, "gen://")
	var names []string
	for _, kind := range gen.Kinds() {
		if kind.Name == name {
			return newGenerated(uri, kind, opts)
		}
		names = append(names, kind.Name)
	}
	return nil, fmt.Errorf("there is no generator %q; %s", name, suggest(name, names))
}

func newGenerated(uri string, kind gen.Kind, opts Options) (Source, error) {
	const endless, most = -1, 1e15
	kind.Params = slices.Concat(kind.Params, []gen.Param{{Name: "rows", Default: endless, Max: most, Whole: true}})
	if kind.Rows != nil {
		kind.Params = append(kind.Params, gen.Param{Name: "events", Default: endless, Max: most, Whole: true})
	}
	settings, err := generatorSettings(uri, kind, opts)
	if err != nil {
		return nil, err
	}
	rows := int64(settings.Values["rows"])
	if _, ok := opts["events"]; ok {
		if rows != endless {
			return nil, &OptionError{"events", "rows and events both say when to stop; give only one"}
		}
		rows = kind.Rows(int64(settings.Values["events"]))
	}
	stream, err := kind.New(settings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", uri, err)
	}
	live := rows == endless && !stream.Ends
	info := Info{Name: uri, Fields: stream.Fields(), Time: stream.Time, Live: live, Endless: live}
	return &generated{info, stream, rows}, nil
}

// generatorSettings reads the seed and the kind's Params from opts.
func generatorSettings(uri string, kind gen.Kind, opts Options) (gen.Settings, error) {
	settings, names := kind.Defaults(), []string{"seed"}
	for _, p := range kind.Params {
		names = append(names, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(opts)) {
		var err error
		switch i := slices.Index(names, name); i {
		case -1:
			err = &OptionError{name, fmt.Sprintf("%s has no option %s; %s", uri, name, suggest(name, names))}
		case 0:
			var ok bool
			if settings.Seed, ok = opts[name].(int64); !ok {
				err = &OptionError{name, "seed must be a whole number"}
			}
		default:
			settings.Values[name], err = generatorParam(kind.Params[i-1], opts[name])
		}
		if err != nil {
			return settings, err
		}
	}
	return settings, nil
}

func generatorParam(p gen.Param, value any) (float64, error) {
	x, ok := value.(float64)
	if n, isInt := value.(int64); isInt {
		x, ok = float64(n), true
	}
	if ok && p.Min <= x && x <= p.Max && (!p.Whole || x == math.Trunc(x)) {
		return x, nil
	}
	what := "a number"
	if p.Whole {
		what = "a whole number"
	}
	least, most := strconv.FormatFloat(p.Min, 'f', -1, 64), strconv.FormatFloat(p.Max, 'f', -1, 64)
	return 0, &OptionError{p.Name, fmt.Sprintf("%s must be %s from %s to %s", p.Name, what, least, most)}
}

// generated is the Source of a generator.
type generated struct {
	info   Info
	stream *gen.Stream
	rows   int64 // the most; negative for no limit
}

func (g *generated) Info() Info { return g.info }

func (g *generated) Widen(error) bool { return false }

func (g *generated) Scan(ctx context.Context, columns []int) (Scan, error) {
	return &generatedScan{source: g, ctx: ctx, columns: slices.Clone(columns), pass: g.stream.Pass()}, nil
}

type generatedScan struct {
	source  *generated
	ctx     context.Context
	columns []int
	pass    *gen.Pass
	claimed atomic.Int64 // rows
}

func (s *generatedScan) Reader() Reader {
	return &generatedReader{scan: s, rows: s.source.stream.Reader(s.columns)}
}

// Progress counts rows, as there are no bytes.
func (s *generatedScan) Progress() (done, total int64) {
	return s.claimed.Load(), max(s.source.rows, 0)
}

func (s *generatedScan) Close() error { return nil }

type generatedReader struct {
	scan *generatedScan
	rows *gen.Reader
}

func (r *generatedReader) Claim() error {
	if err := r.scan.ctx.Err(); err != nil {
		return err
	}
	n := int64(batch.Size)
	if most := r.scan.source.rows; most >= 0 {
		n = min(n, most-r.scan.claimed.Load())
	}
	if n = int64(r.rows.Claim(r.scan.pass, int(n))); n == 0 {
		return io.EOF
	}
	r.scan.claimed.Add(n)
	return nil
}

func (r *generatedReader) Decode() *batch.Batch { return r.rows.Read() }

func (r *generatedReader) Settle() (Settled, error) { return Settled{}, nil }

// Discover finds nothing, as a generator's columns are fixed.
func (*generated) Discover(string) (bool, error) { return false, nil }
