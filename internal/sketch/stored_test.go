package sketch

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/apache/datasketches-go/hll"
	"github.com/apache/datasketches-go/theta"

	"github.com/riffledb/riffle/internal/batch"
)

// counters returns both kinds of distinct sketch of a column. The HLL has 2^12 registers.
func counters(v *batch.Vector) (*HLL, *Theta) {
	h, t := &HLL{lgK: 12}, &Theta{k: 4096, theta: theta.MaxTheta}
	for _, d := range new(Hasher).Digests(v) {
		h.Add(d)
		t.Add(d)
	}
	return h, t
}

// series returns 0, ..., n-1 as integers, as halves or as text.
func series(kind batch.Kind, n int) *batch.Vector {
	v := batch.NewVector(kind.Type())
	for i := range n {
		v.AppendValue(map[batch.Kind]any{batch.Int: int64(i), batch.Float: float64(i) / 2, batch.Text: fmt.Sprint("é", i)}[kind])
	}
	return v
}

func parsed(tb testing.TB, b []byte) Stored {
	tb.Helper()
	s, err := Parse(b)
	must(tb, err)
	return s
}

// libraryForms returns every form in which the Go library stores a sketch of 0, ..., n-1.
func libraryForms(tb testing.TB, n int) (hlls, thetas [][]byte) {
	for _, width := range []hll.TgtHllType{hll.TgtHllTypeHll4, hll.TgtHllTypeHll6, hll.TgtHllTypeHll8} {
		s := *made(hll.NewHllSketch(12, width))
		for i := range n {
			must(tb, s.UpdateInt64(int64(i)))
		}
		hlls = append(hlls, *made(s.ToCompactSlice()), *made(s.ToUpdatableSlice()))
	}
	s := *made(theta.NewQuickSelectUpdateSketch())
	for i := range n {
		_ = s.UpdateInt64(int64(i)) // it reports a hash above the threshold as an error
	}
	s.Trim()
	for _, packed := range []bool{false, true} {
		var b bytes.Buffer
		encoder := theta.NewEncoder(&b, packed)
		must(tb, encoder.Encode(s.CompactOrdered()))
		thetas = append(thetas, b.Bytes())
	}
	return hlls, thetas
}

func TestBytesAreThoseOfDataSketches(t *testing.T) {
	for _, n := range []int{0, 1, 7, 8, 200, 300, 5000, 300_000} {
		ourHLL, ourTheta := counters(series(batch.Int, n))
		hlls, thetas := libraryForms(t, n)
		for ours, forms := range map[Stored][][]byte{ourHLL: hlls, ourTheta: thetas} {
			for i, b := range forms {
				if !bytes.Equal(parsed(t, b).AppendTo(nil), ours.AppendTo(nil)) {
					t.Errorf("%d values: form %d of %s differs", n, i, Describe(ours))
				}
			}
		}
		if !bytes.Equal(ourTheta.AppendTo(nil), thetas[0]) {
			t.Errorf("%d values: the theta bytes differ", n)
		}
		loaded := *made(hll.NewHllSketchFromSlice(ourHLL.AppendTo(nil), true))
		if got, want := *made(loaded.GetEstimate()), ourHLL.Distinct().Value; math.Abs(got-want) > 0.005*want {
			t.Errorf("%d values: the library estimates %v and we %v", n, got, want)
		}
	}
}

func TestHLLsOfTwoPrecisionsMerge(t *testing.T) {
	for _, n := range []int{5, 100, 50_000} {
		fine, _ := counters(series(batch.Int, n))
		coarse, want := &HLL{lgK: 8}, &HLL{lgK: 8}
		for i := range 2 * n {
			if want.Add(digestWord(uint64(i))); i >= n {
				coarse.Add(digestWord(uint64(i)))
			}
		}
		for _, pair := range [][]Stored{{fine, coarse}, {coarse, fine}} {
			var u Union
			must(t, u.Add(pair[0]))
			must(t, u.Add(pair[1]))
			if !bytes.Equal(u.Sketch.AppendTo(nil), want.AppendTo(nil)) {
				t.Errorf("the union of %d values each differs", n)
			}
		}
	}
}

// For each line "kind n hll theta", the script merges in n values of its own, half
// of them new, and prints its estimates before and after, and its own sketches.
const pythonPeer = `
import sys, datasketches as ds
for line in sys.stdin:
    kind, n, hll, theta = line.split()
    n = int(n)
    hll, theta = ds.hll_sketch.deserialize(bytes.fromhex(hll)), ds.compact_theta_sketch.deserialize(bytes.fromhex(theta))
    own_hll, own_theta = ds.hll_sketch(12, ds.HLL_4), ds.update_theta_sketch(12)
    for i in range(n // 2, n // 2 + n):
        x = {"BIGINT": i, "DOUBLE": i / 2, "TEXT": "\u00e9%d" % i}[kind]
        own_hll.update(x)
        own_theta.update(x)
    hlls, thetas = ds.hll_union(12), ds.theta_union(12)
    hlls.update(hll), hlls.update(own_hll), thetas.update(theta), thetas.update(own_theta)
    print(hll.get_estimate(), hlls.get_estimate(), own_hll.serialize_compact().hex())
    print(theta.get_estimate(), thetas.get_result().get_estimate(), own_theta.compact().serialize().hex())
`

func TestSketchesCrossToPythonAndBack(t *testing.T) {
	python := os.Getenv("RIFFLE_PYTHON")
	if python == "" || exec.Command(python, "-c", "import datasketches").Run() != nil {
		t.Skip("set RIFFLE_PYTHON to a Python that has the package datasketches")
	}
	var input strings.Builder
	var ours, whole []Counter
	for _, kind := range []batch.Kind{batch.Int, batch.Float, batch.Text} {
		for _, n := range []int{0, 1, 4, 100, 2000, 40_000} {
			h, th := counters(series(kind, n))
			allH, allTh := counters(series(kind, n/2+n))
			ours, whole = append(ours, h, th), append(whole, allH, allTh)
			fmt.Fprintf(&input, "%s %d %x %x\n", kind, n, h.AppendTo(nil), th.AppendTo(nil))
		}
	}
	cmd := exec.Command(python, "-c", pythonPeer)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input.String()), os.Stderr
	output := bytes.NewReader(*made(cmd.Output()))
	for i, s := range ours {
		var alone, merged float64
		var theirs []byte
		_, err := fmt.Fscanf(output, "%g %g %x\n", &alone, &merged, &theirs)
		must(t, err)
		var u Union
		must(t, u.Add(parsed(t, theirs)))
		must(t, u.Add(parsed(t, s.AppendTo(nil))))
		all := whole[i].Distinct().Value
		for _, pair := range [][2]float64{{alone, s.Distinct().Value}, {merged, all}, {u.Sketch.(Counter).Distinct().Value, all}} {
			if math.Abs(pair[0]-pair[1]) > 0.02*pair[1] {
				t.Errorf("case %d, %s: %v against %v", i, Describe(s), pair[0], pair[1])
			}
		}
		if i%2 == 0 && !bytes.Equal(u.Sketch.AppendTo(nil), whole[i].AppendTo(nil)) {
			t.Errorf("case %d: the merged HLL is not that of all the values", i)
		}
	}
}

// ownForms returns a small and a large sketch in each of our own formats.
func ownForms(tb testing.TB) (forms [][]byte) {
	for _, n := range []int{3, 40} {
		q, l, h := quantilesOf(), NewLinear(Grid{Depth: 2, Width: 8, Signed: n > 3, Domain: "numbers"}), NewHaar(2)
		q.room = 4
		for i, key := range new(Hasher).Keys(series(batch.Int, n)) {
			q.Add(float64(i) + 1000)
			h.Add(float64(i*i), 1)
			must(tb, l.Add(key, int64(i), 1))
		}
		forms = append(forms, q.AppendTo(nil), l.AppendTo(nil), h.Wavelet(2).AppendTo(nil))
	}
	return forms
}

// The file holds sketches that version 1 wrote. They must always be read, and as
// long as that is the version, written.
func TestVersionOneIsFrozen(t *testing.T) {
	lines := strings.Fields(string(*made(os.ReadFile("testdata/version1.hex"))))
	for i, want := range ownForms(t) {
		if b := *made(hex.DecodeString(lines[i])); !bytes.Equal(b, want) || !bytes.Equal(parsed(t, b).AppendTo(nil), want) {
			t.Errorf("line %d is now %x", i+1, want)
		}
	}
}

func allForms(tb testing.TB) [][]byte {
	forms := ownForms(tb)
	for _, n := range []int{0, 1, 5, 30, 6000} {
		hlls, thetas := libraryForms(tb, n)
		forms = slices.Concat(forms, hlls, thetas)
	}
	return forms
}

func TestCutOrChangedBytesAreRefused(t *testing.T) {
	for i, b := range allForms(t) {
		full, _ := parsed(t, b).(Counter)
		for end := 0; end < len(b); end += 1 + end/50 {
			// What follows the registers of an HLL that is not compact may be an empty table.
			if s, err := Parse(b[:end:end]); err == nil && (full == nil || !bytes.Equal(s.AppendTo(nil), full.AppendTo(nil))) {
				t.Errorf("form %d: %d of %d bytes are accepted", i, end, len(b))
			}
		}
	}
	for _, b := range ownForms(t) {
		for at := range b {
			bad := slices.Clone(b)
			bad[at] ^= 16
			if _, err := Parse(bad); err == nil {
				t.Errorf("%x is accepted", bad)
			}
		}
	}
	h, _ := counters(series(batch.Int, 5000))
	b := h.AppendTo(nil)
	b[1000]++
	if _, err := Parse(b); err == nil {
		t.Error("a changed register is accepted")
	}
}

// use puts a sketch to every use, none of which may panic.
func use(t *testing.T, s Stored) {
	switch s := s.(type) {
	case Counter:
		s.Distinct()
	case *Linear:
		s.Frequencies()(1)
	case *Quantiles:
		if d := s.Distribution(); len(d) > 0 {
			d.Quantile(0.5)
			d.Quantile(1)
		}
	case *Wavelet:
		s.Sum(1, 5)
	}
	parsed(t, s.AppendTo(nil))
	var u Union
	for range 2 {
		if u.Add(s) == nil {
			parsed(t, u.Sketch.AppendTo(nil))
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, b := range allForms(f) {
		if len(b) < 3000 {
			f.Add(b)
		}
	}
	small := &HLL{lgK: minLgK}
	small.fold(minLgK)
	f.Add(small.AppendTo(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		if end := len(b) - 4; end > 0 && bytes.HasPrefix(b, []byte(magic)) { // get past the checksum
			b = binary.LittleEndian.AppendUint32(b[:end:end], crc32.ChecksumIEEE(b[:end]))
		}
		if s, err := Parse(b); err == nil {
			use(t, s)
		}
	})
}
