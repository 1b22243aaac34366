package expr

import (
	"bytes"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

func sketchFunctions() []function {
	return []function{
		def("estimate", "estimate(sketch)", "About how many distinct values a distinct_sketch has seen.",
			onSketch("", "BIGINT", estimating(readDistinct))...),
		def("frequency", "frequency(sketch, x)", "About the count or total weight of x in a frequency_sketch.",
			onSketch(", ANY", "BIGINT", estimating(readFrequency))...),
		def("quantile", "quantile(sketch, p)", "About the least number with a share p of those in a quantile_sketch at or below it.",
			onSketch(", DOUBLE", "DOUBLE", estimating(readQuantile))...),
		def("sketch_union", "sketch_union(a, b, ...)", "A sketch of all that some sketches of one kind have seen.",
			onSketches(texts(appendUnion))...),
		def("sketch_intersect", "sketch_intersect(a, b, ...)", "A sketch of the values that are in every one of some theta sketches.",
			onSketches(sifting((*sketch.Theta).Intersect))...),
		def("sketch_except", "sketch_except(a, b, ...)", "A sketch of the values that are in the theta sketch a and in none of the others.",
			onSketches(sifting((*sketch.Theta).Except))...),
		def("wavelet_at", "wavelet_at(w, i)", "About the value at position i of a wavelet's series, counted from 0; NULL outside it.",
			onSketch(", BIGINT", "DOUBLE", estimating(readWaveletAt))...),
		def("wavelet_sum", "wavelet_sum(w, from, to)", "About the sum of the values from one position up to, but not including, another.",
			onSketch(", BIGINT, BIGINT", "DOUBLE", estimating(readWaveletSum))...),
		def("wavelet_terms", "wavelet_terms(w)", "The terms of a wavelet, largest first, as an array of ROW(position, width, change, size).",
			onSketch("", "ANY", planned(planWaveletTerms))...),
		def("lower_bound", "lower_bound(x)", "The low end of the 95% interval of an approximate number; an exact one is its own bound.", bound(1)),
		def("upper_bound", "upper_bound(x)", "The high end of that interval.", bound(2)),
		def("sample_rate", "sample_rate()", "The share of the rows that a result is computed from, which is 1 when none is shed.",
			on("-> DOUBLE", planned(func(s *site) (*Expr, error) { return Const(s.result, 1.0), nil }))),
	}
}

// onSketch returns the overloads of a kernel whose first argument is a sketch. That
// may be TEXT, as it is when read from CSV or JSON, and the kernel casts it.
func onSketch(others, result string, k kernel) []overload {
	return []overload{on("BYTEA"+others+" -> "+result, k), on("TEXT"+others+" -> "+result, k)}
}

// onSketches is for a kernel that makes one sketch of several.
func onSketches(k kernel) []overload {
	return []overload{on("ANY, ANY... -> BYTEA", planned(func(s *site) (*Expr, error) {
		if err := s.castSketches(len(s.args)); err != nil {
			return nil, err
		}
		return s.call(k.failing()), nil
	}))}
}

// castSketches makes the first n arguments BYTEA.
func (s *site) castSketches(n int) (err error) {
	for i, a := range s.args[:n] {
		if !slices.Contains([]batch.Kind{batch.Bytes, batch.Text, batch.JSON}, a.Type.Kind) {
			return &ArgError{i, s.name + " takes sketches, but was given " + a.Type.String()}
		}
		if s.args[i], err = Cast(s.env, a, batch.Bytes.Type(), false); err != nil {
			return &ArgError{i, err.Error()}
		}
	}
	return nil
}

// estimating makes a kernel of a function that sets the three fields of an
// estimate. It is never folded into a constant, which would lose the bounds.
func estimating(run func(c *call)) kernel {
	return planned(func(s *site) (*Expr, error) {
		if err := s.castSketches(1); err != nil {
			return nil, err
		}
		k := whole(run).failing()
		return EstimateOf(&Expr{Op: OpCall, Type: Estimated(s.result), Name: s.name, Args: s.args, kernel: &k}), nil
	})
}

func (c *call) setInterval(x sketch.Interval[float64]) {
	SetInterval(c.out.Fields[0], c.out.Fields[1], c.out.Fields[2], c.i, x)
}

// sketchArg reads argument k of the current row as an S, which maker would make, or fails.
func sketchArg[S sketch.Stored](c *call, k int, maker string) (S, bool) {
	stored, err := sketch.Parse(c.text(k))
	s, ok := stored.(S)
	switch {
	case err != nil:
		c.fail("%s: %v; it takes the result of %s", c.name, err, maker)
	case !ok:
		c.fail("%s takes the result of %s, but was given %s", c.name, maker, sketch.Describe(stored))
	}
	return s, ok
}

// opened is what a reader made of the last sketch, since one is often read many times.
type opened[T any] struct {
	from  []byte
	value T
}

// eachSketch calls read for each row, with what open makes of its first argument.
func eachSketch[S sketch.Stored, T any](c *call, maker string, open func(S) T, read func(T)) {
	last := state[opened[T]](c)
	for span := batch.Span(0); c.next(); span = c.span(0) {
		if last.from == nil || (span == 0 || span != c.span(0)) && !bytes.Equal(last.from, c.text(0)) {
			s, ok := sketchArg[S](c, 0, maker)
			if !ok {
				return
			}
			last.from, last.value = append(last.from[:0], c.text(0)...), open(s)
		}
		read(last.value)
	}
}

func readDistinct(c *call) { eachSketch(c, "distinct_sketch", sketch.Counter.Distinct, c.setInterval) }

func readQuantile(c *call) {
	eachSketch(c, "quantile_sketch (for a quantile of text or bytes, use quantile_disc)", (*sketch.Quantiles).Distribution, func(d sketch.Distribution) {
		switch p := c.float(1); {
		case !(0 <= p && p <= 1):
			c.fail("quantile takes a fraction from 0 to 1, not %v", p)
		case len(d) == 0:
			c.null()
		default:
			c.setInterval(d.Quantile(p))
		}
	})
}

func readFrequency(c *call) {
	keys, domain := held[sketch.Hasher](&c.cache).Keys(c.args[1]), sketch.Domain(c.args[1].Type)
	open := func(s *sketch.Linear) func(uint64) sketch.Interval[int64] {
		if s.Domain() != domain && !s.Untyped() {
			c.fail("the frequency sketch counts %s, but was asked for %s; cast the value", s.Domain(), c.args[1].Type)
		}
		return s.Frequencies()
	}
	eachSketch(c, "frequency_sketch", open, func(frequency func(uint64) sketch.Interval[int64]) {
		n, out := frequency(keys[c.i]), c.out.Fields
		out[0].Ints[c.i], out[1].Ints[c.i], out[2].Ints[c.i] = n.Value, n.Lower, n.Upper
	})
	if c.err != nil {
		c.state = nil // the sketch that was opened last has not passed
	}
}

func appendUnion(c *call, buf []byte) []byte {
	var union sketch.Union
	for k := range c.args {
		s, ok := sketchArg[sketch.Stored](c, k, "distinct_sketch, frequency_sketch or quantile_sketch")
		if !ok {
			return buf
		}
		if err := union.Add(s); err != nil {
			c.fail("%s: %v", c.name, err)
			return buf
		}
	}
	return union.Sketch.AppendTo(buf)
}

func sifting(sift func(a, b *sketch.Theta) *sketch.Theta) kernel {
	return texts(func(c *call, buf []byte) []byte {
		var result *sketch.Theta
		for k := range c.args {
			switch s, ok := sketchArg[*sketch.Theta](c, k, "distinct_sketch with method 'theta'"); {
			case !ok:
				return buf
			case k == 0:
				result = s
			default:
				result = sift(result, s)
			}
		}
		return result.AppendTo(buf)
	})
}

func eachWavelet(c *call, read func(*sketch.Wavelet)) {
	eachSketch(c, "wavelet", func(w *sketch.Wavelet) *sketch.Wavelet { return w }, read)
}

func readWaveletAt(c *call) {
	eachWavelet(c, func(w *sketch.Wavelet) {
		if i := c.int(1); i < 0 || i >= w.Length {
			c.null()
		} else {
			c.setInterval(w.Sum(i, i+1))
		}
	})
}

func readWaveletSum(c *call) {
	eachWavelet(c, func(w *sketch.Wavelet) { c.setInterval(w.Sum(c.int(1), c.int(2))) })
}

func planWaveletTerms(s *site) (*Expr, error) {
	var fields []batch.Field
	for i, name := range strings.Fields("position width change size") {
		fields = append(fields, batch.Field{Name: name, Type: [...]batch.Kind{batch.Int, batch.Float}[i/2].Type()})
	}
	if err := s.castSketches(1); err != nil {
		return nil, err
	}
	s.result = batch.ArrayOf(batch.RowOf(fields...))
	return s.call(whole(func(c *call) {
		clear(c.out.Spans)
		eachWavelet(c, func(w *sketch.Wavelet) {
			if !c.fits(int64(len(w.Terms)), 8) {
				return
			}
			c.out.Spans[c.i] = batch.SpanOf(c.out.Elem.Len(), len(w.Terms))
			for _, t := range w.Terms {
				from, to := t.Span(w.Length)
				c.out.Elem.AppendValue([]any{t.At, to - from, t.Change, t.Size(w.Length)})
			}
		})
	}).failing()), nil
}
