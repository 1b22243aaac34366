package format

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
)

func fieldsOfEveryType() []batch.Field {
	types := []batch.Type{
		batch.DecimalOf(0), batch.DecimalOf(4), batch.DecimalOf(18), batch.ArrayOf(batch.Text.Type()), batch.ArrayOf(batch.Int.Type()),
		batch.ArrayOf(batch.RowOf(batch.Field{Name: "a", Type: batch.ArrayOf(batch.Float.Type())}, batch.Field{Name: `"b"`, Type: batch.Date.Type()})),
		batch.Interval.Type(),
	}
	for _, k := range []batch.Kind{batch.Null, batch.Bool, batch.Timestamp, batch.Date, batch.Time, batch.Float, batch.Text, batch.Bytes, batch.JSON, batch.Inet, batch.Int} {
		types = append(types, k.Type())
	}
	var fields []batch.Field
	for _, t := range types {
		fields = append(fields, batch.Field{Name: t.String(), Type: t})
	}
	return fields
}

// valueMaker makes values in the form of Vector.Value, with text made of its pieces.
type valueMaker struct {
	*rand.Rand
	pieces []string
}

var (
	plainPieces   = []string{"a", "22", "xyz", "0123456789"}
	awkwardPieces = append([]string{",", `"`, `\`, "\t", "\n", "\r", " ", "\x1b", "é", "漢"}, plainPieces...)
)

func (m valueMaker) value(t batch.Type) any {
	if t.Kind == batch.Null || m.IntN(20) == 0 {
		return nil
	}
	signed := int64(m.Uint64()) >> m.IntN(64)
	switch t.Kind {
	case batch.Bool:
		return signed & 1
	case batch.Int:
		return signed
	case batch.Decimal:
		return signed % 1e18
	case batch.Timestamp:
		return signed % 6e10 * batch.Pow10(m.IntN(7))
	case batch.Date:
		return signed % 700000
	case batch.Time:
		return m.Int64N(batch.Day)
	case batch.Float:
		return []float64{float64(signed) / math.Pow10(m.IntN(9)), math.Float64frombits(m.Uint64()), math.Inf(-1), math.NaN()}[m.IntN(7)%4]
	case batch.Interval:
		return batch.Period{Months: signed % 30, Days: m.Int64N(5) - 2, Micros: signed % 1e13}
	case batch.Inet:
		return []string{"\x04\x0a\x00\x00\x01\x20", "\x06" + strings.Repeat("\x01", 16) + "\x40"}[m.IntN(2)]
	case batch.JSON:
		return []string{`{"a": [1, "b,"]}`, "1", `"é"`}[m.IntN(3)]
	case batch.Text, batch.Bytes:
		var s strings.Builder
		for range m.IntN(6) {
			s.WriteString(m.pieces[m.IntN(len(m.pieces))])
		}
		return s.String()
	}
	parts := []any{}
	for n := m.IntN(5); t.Elem != nil && n > 0; n-- {
		parts = append(parts, m.value(*t.Elem))
	}
	for _, f := range t.Fields {
		parts = append(parts, m.value(f.Type))
	}
	return parts
}

func (m valueMaker) batch(fields []batch.Field, n int) *batch.Batch {
	b := batch.New(batch.Types(fields))
	for b.Len = 0; b.Len < n; b.Len++ {
		for _, v := range b.Cols {
			v.AppendValue(m.value(v.Type))
		}
	}
	return b
}

func checkReadsBack(t testing.TB, v *batch.Vector, i int, zone *time.Location) {
	text, back := string(AppendText(nil, v, i, zone)), batch.NewVector(v.Type)
	if !v.IsNull(i) && (ParseColumn(back, textColumn(text), Parsing{}) >= 0 || batch.Compare(v, i, back, 0) != 0) {
		t.Fatalf("the %s %v is shown as %q, which reads back as %v", v.Type, v.Value(i), text, back.Value(0))
	}
}

func TestTextReadsBack(t *testing.T) {
	zone := zoneNamed(t, "America/St_Johns")
	b := valueMaker{rand.New(rand.NewPCG(4, 4)), awkwardPieces}.batch(fieldsOfEveryType(), 2000)
	for _, v := range b.Cols {
		for i := range b.Len {
			checkReadsBack(t, v, i, zone)
			if s := AppendJSON(nil, v, i, zone); !json.Valid(s) || bytes.ContainsAny(s, "\r\n") {
				t.Fatalf("the %s %v is not a line of JSON: %s", v.Type, v.Value(i), s)
			}
		}
	}
}

func TestNumberTextIsShortest(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for range 200000 {
		n := int64(r.Uint64()) >> r.IntN(64)
		if got := string(appendIntText(nil, n)); got != strconv.FormatInt(n, 10) {
			t.Fatalf("%d is shown as %s", n, got)
		}
		x := float64(n) / math.Pow10(r.IntN(9))
		want := strconv.FormatFloat(x, 'f', -1, 64)
		if size := math.Abs(x); size >= 1e16 || size < 1e-4 && x != 0 {
			want = strconv.FormatFloat(x, 'e', -1, 64)
		} else if !strings.Contains(want, ".") {
			want += ".0"
		}
		if got := string(appendFloatText(nil, x)); got != want {
			t.Fatalf("%s is shown as %s", want, got)
		}
	}
}

func TestJSONStringsAreUTF8(t *testing.T) {
	m := valueMaker{rand.New(rand.NewPCG(6, 6)), append([]string{"\xff", "\xc3", "\xa9", "\x00", "\ufffd"}, awkwardPieces...)}
	for range 5000 {
		s, _ := m.value(batch.Text.Type()).(string)
		quoted, back := appendJSONString(nil, []byte(s)), ""
		if err := json.Unmarshal(quoted, &back); err != nil || !utf8.Valid(quoted) || back != string([]rune(s)) {
			t.Fatalf("%q is written as %q", s, quoted)
		}
	}
}

func TestPlainPrefix(t *testing.T) {
	for n := range 20 {
		for at := range n {
			for c := range 256 {
				s := bytes.Repeat([]byte{'#'}, n)
				s[at] = byte(c)
				want := n
				if c < ' ' || c > 127 || c == '"' || c == ',' {
					want = at
				}
				if got := plainPrefix(s, '"', ','); got != want {
					t.Fatalf("%q has a plain prefix of %d, want %d", s, got, want)
				}
			}
		}
	}
}
