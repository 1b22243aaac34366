package format

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/riffledb/riffle/internal/batch"
)

func TestMarkKernelMatchesTwin(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		data, alphabet := make([]byte, markBlock*(1+rng.IntN(5))), 1+rng.IntN(256)
		for i := range data {
			data[i] = byte(rng.IntN(alphabet))
		}
		set := []markSet{csvMarks(','), csvMarks('\t'), jsonMarks(), wordMarks()}[rng.IntN(4)]
		var want []int32
		wantRare := 0
		for i, c := range data {
			rare := c == set.rare || c&set.mask == set.masked
			if wantRare += oneIf(rare); rare || c == set.common {
				want = append(want, int32(100+i))
			}
		}
		for _, kernel := range []func([]int32, []byte, int, markSet) (int, int, bool){markBlocks, markWords} {
			got := make([]int32, len(data)+markBlock)
			n, rare, ascii := kernel(got, data, 100, set)
			if !slices.Equal(got[:n], want) || rare != wantRare || ascii != (slices.Max(data) < 0x80) {
				t.Fatalf("%q with %v: got %v, %d, %v", data, set, got[:n], rare, ascii)
			}
		}
	}
}

func TestQuoteKernelMatchesTwin(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	pieces := []string{"a,", "é\n", `"x",`, `"""",`, "\"a,\nb\"\r\n", `"",`, strings.Repeat("y", 50) + ",", `"`, "\r"}
	for range 3000 {
		var data []byte
		for size, kinds := markBlock*(1+rng.IntN(4)), 1+rng.IntN(len(pieces)); len(data) != size; data = data[:min(len(data), size)] {
			data = append(data, pieces[rng.IntN(kinds)]...)
		}
		var got [2]string
		for i, kernel := range []func([]int32, []byte, int, *quoting) (int, int, bool){markOutsideQuotes, markOutsideQuotesWords} {
			marks, q := make([]int32, len(data)+markBlock), quoting{delimiter: ',', mayOpen: 1}
			n, rare, ascii := kernel(marks, data, 100, &q)
			got[i] = fmt.Sprint(marks[:n], rare, ascii, q)
		}
		if got[0] != got[1] {
			t.Fatalf("%q:\n%s\n%s", data, got[0], got[1])
		}
	}
}

func TestUnescapeKernelMatchesTwin(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	pieces := []string{"a", `\\`, `\"`, `\n`, "é", strings.Repeat("x", 29), `\u0041`}
	for range 5000 {
		text, kinds := "", 1+rng.IntN(len(pieces))
		for range rng.IntN(50) {
			text += pieces[rng.IntN(kinds)]
		}
		want, _ := jx.DecodeStr(`"` + text + `"`).Str()
		for _, kernel := range []func([]byte, int, int, int, byte) int{unescapeTo, unescapeWords} {
			data := slices.Concat([]byte(text+`\`), make([]byte, len(text)+Slack))
			end := kernel(data, len(text)+1, 0, len(text), '\\')
			if gaveUp := strings.Contains(text, "0041"); gaveUp != (end < 0) || !gaveUp && string(data[len(text)+1:end]) != want {
				t.Fatalf("%s became %q, ending at %d", text, data, end)
			}
		}
	}
}

// A last row with a quote astray sends a whole chunk the general way, which must agree on the rows before it.
func TestQuotedCSVIsSplitAlikeBothWays(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	fields := []string{"a", "", `""`, `"x"`, `" x "`, " y", `"a,b"`, `"""q"""`, "\"l\nm\"", "\"\r\"", strings.Repeat("z", 55), ` "p"`, `"p" `, "\"p\"\r", `a"b`}
	l := &Layout{Format: CSV, delimiter: ',', names: []string{"a", "b", "c"}}
	for range 3000 {
		var text strings.Builder
		kinds := 1 + rng.IntN(len(fields))
		for range rng.IntN(8) {
			field := func() string { return fields[rng.IntN(kinds)] }
			text.WriteString(field() + "," + field() + "," + field() + []string{"\n", "\r\n"}[rng.IntN(2)])
		}
		got, faults := decodeAs(t, l, batch.Text.Type(), text.String())
		want, _ := decodeAs(t, l, batch.Text.Type(), text.String()+"1,2,3\"\n")
		if len(faults) > 0 || fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want[:len(want)-1]) {
			t.Fatalf("%q:\n got %q and %v\nwant %q", &text, got, faults, want)
		}
	}
}

// decodeAs decodes text to columns a, b and c of one type.
func decodeAs(t *testing.T, l *Layout, typ batch.Type, text string) (rows [][]any, faults []Fault) {
	s := NewSchema(Reading{Columns: []batch.Field{{Name: "a", Type: typ}, {Name: "b", Type: typ}, {Name: "c", Type: typ}}})
	chunk := append(make([]byte, 0, 2*len(text)+Slack), text...)
	got := s.NewDecoder(l, s.all(), false).Decode(chunk, true)
	left := text[got.Used:]
	if l.Format == Baskets { // the blank lines at the end are no baskets
		left = strings.Trim(left, " \t\r\n")
	}
	if string(chunk) != text || left != "" || got.Lines != strings.Count(text[:got.Used], "\n") {
		t.Fatalf("%q: became %q, with %d bytes and %d lines used", text, chunk, got.Used, got.Lines)
	}
	for row := range got.Batch.Len {
		cols := got.Batch.Cols
		rows = append(rows, []any{cols[0].Value(row), cols[1].Value(row), cols[2].Value(row)})
	}
	return rows, got.Faults
}

// jsonModel reads a line with jx alone.
func jsonModel(line string) (row []any, ok bool) {
	d := jx.DecodeStr(line)
	if !utf8.ValidString(line) || d.Next() != jx.Object || !jx.Valid([]byte(line)) {
		return nil, false
	}
	row = make([]any, 3)
	return row, nil == d.Obj(func(d *jx.Decoder, key string) (err error) {
		var value any
		switch d.Next() {
		case jx.String:
			value, err = d.Str()
		case jx.Null:
			err = d.Null()
		default:
			var raw jx.Raw
			raw, err = d.Raw()
			value = string(bytes.TrimSpace(raw))
		}
		if i := IndexName([]string{"a", "b", "c"}, key); i >= 0 {
			row[i] = value
		}
		return err
	})
}

func checkJSONL(t *testing.T, text string) {
	for line := range strings.Lines(text) {
		if strings.Count(line, "[")+strings.Count(line, "{") > MaxNesting {
			return
		}
	}
	var want [][]any
	var wantBad, bad []int
	for i, line := range strings.Split(text, "\n") {
		if row, ok := jsonModel(line); ok {
			want = append(want, row)
		} else if strings.Trim(line, " \t\r") != "" {
			wantBad = append(wantBad, i)
		}
	}
	got, faults := decodeAs(t, &Layout{Format: JSONL}, batch.Text.Type(), text+"\n")
	for _, f := range faults {
		bad = append(bad, f.Line)
	}
	if !reflect.DeepEqual(got, want) || !slices.Equal(bad, wantBad) {
		t.Fatalf("%q:\n got %q and bad lines %v\nwant %q and %v", text, got, bad, want, wantBad)
	}
	decodeAs(t, &Layout{Format: JSONL}, batch.ArrayOf(batch.ArrayOf(batch.Int.Type())), text+"\n")
}

func checkCSV(t *testing.T, text string) {
	text += "\n"
	got, faults := decodeAs(t, &Layout{Format: CSV, delimiter: ',', names: []string{"a", "b", "c"}}, batch.Text.Type(), text)
	r := csv.NewReader(strings.NewReader(text))
	r.FieldsPerRecord = 3
	records, err := r.ReadAll()
	if err != nil || !utf8.ValidString(text) {
		return // the scanner forgives more
	}
	// The two differ by design over empty rows, and over CRLF within quotes.
	plain := func(rows [][]string) [][]string {
		for _, row := range rows {
			for i := range row {
				row[i] = strings.ReplaceAll(row[i], "\r", "")
			}
		}
		return slices.DeleteFunc(rows, func(row []string) bool { return strings.Trim(strings.Join(row, ""), " \t") == "" })
	}
	rows := make([][]string, len(got))
	for i, row := range got {
		for _, v := range row {
			s, _ := v.(string)
			rows[i] = append(rows[i], s)
		}
	}
	if len(faults) > 0 || !slices.EqualFunc(plain(rows), plain(records), slices.Equal) {
		t.Fatalf("%q:\n got %q and %v\nwant %q", text, rows, faults, records)
	}
}

func checkBaskets(t *testing.T, text string) {
	var want, got []any
	lines := strings.Split(text, "\n")
	for len(lines) > 0 && strings.Trim(lines[len(lines)-1], " \t\r") == "" {
		lines = lines[:len(lines)-1]
	}
	for _, line := range lines {
		items := []any{}
		for _, item := range strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' || r == '\r' }) {
			items = append(items, item)
		}
		if utf8.ValidString(line) {
			want = append(want, items)
		}
	}
	rows, _ := decodeAs(t, &Layout{Format: Baskets}, batch.ArrayOf(batch.Text.Type()), text+"\n")
	for _, row := range rows {
		got = append(got, row[0])
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%q:\n got %q\nwant %q", text, got, want)
	}
	decodeAs(t, &Layout{Format: Baskets, arrays: true}, batch.ArrayOf(batch.Int.Type()), "[1, \"2\"]\n["+text+"]\n")
	decodeAs(t, &Layout{Format: Baskets, delimiter: ','}, batch.ArrayOf(batch.Int.Type()), text+"\n")
}

const (
	jsonSeed = `{"a":12,"b":"x","c":null}` + "\n" + `{"a":-0.5e+3,"b":"\"\\\u00e9\ud83d\ude00","c":[[1, 2],[],{"d":true}]}` + "\n" +
		"{ \"c\" :\tfalse , \"a rather long key indeed\":1234567890123, \"\\u0061\": \"é\" }\r\n{}\n" + `{"a":1,"a rather long key indeed":0}`
	csvSeed    = "1,two,3\n\"a,b\",\"say \"\"x\"\"\",\r\n,\"l\nm\",é\n4,5,6"
	basketSeed = "1 22  333\r\n\n\té x \n4,\"5\""
)

// Most small changes to sound input probe an edge of its grammar.
func TestScannersAgainstModels(t *testing.T) {
	const alphabet = "\"\\,:{}[] \t\r\n01-+.eEunt\x00\xc3"
	rng := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		for i, seed := range []string{jsonSeed, csvSeed, basketSeed} {
			text := []byte(strings.Repeat(seed+"\n", 1+rng.IntN(2)))
			for range rng.IntN(4) {
				at := rng.IntN(len(text))
				text = slices.Replace(text, at, at+rng.IntN(2), []byte(alphabet[rng.IntN(len(alphabet)):])[:rng.IntN(2)]...)
			}
			[]func(*testing.T, string){checkJSONL, checkCSV, checkBaskets}[i](t, string(text))
		}
	}
}

// After the first of these lines, the others go to the pattern kernel, whose twin is the general scanner.
func TestPatternAgainstModel(t *testing.T) {
	values := strings.Fields(`0 -0 7 -12 01 - 1. .5 1.25 1e5 1E+5 -1.5e-7 1e 1e+ 0x1 12345678901234567890 true false null tru falsy nul truee
		"" "x" "é" "\"" "\\" "\/\b\f\n\r\t" "\u00e9" "\u00G9" "\u00e" "\a" "\v" "\ "x [1] {} "!#" [] [1,] [,1] [1} {"k":1] [[1,"\""],[null]] {"k":{"l":[{}]},"m":-1} {"k"} {"k":} {"k":1,} {1:2} {"\n":0} [01] [[1]`)
	values = append(values, `[ 1 , { "k" : "é" } ]`, "[1 2]", "[1,\t2]", strings.Repeat("[", 70)+strings.Repeat("]", 70), `{"k":`+strings.Repeat("[", 63)+strings.Repeat("]", 64))
	values = append(values, "", " 1", "\"\t\"", "\"\x1f\"", "\"\xff\"", `"`+strings.Repeat("long ", 20)+`"`)
	for _, line := range []string{`{"a":%s,"x":1,"b":%s}`, ` { "a key of more than thirty-two bytes" : %s , "c": %s }` + "\r",
		`{"x":{"a":{}},"b":{"a":{ "c" : %s },"k":{ } },"c":{"b":[%s]}}`} {
		first := fmt.Sprintf(line, "1", "2") + "\n"
		for _, a := range values {
			for _, b := range values {
				checkJSONL(t, first+first+fmt.Sprintf(line, a, b)+"\n"+first)
			}
		}
	}
}

// Lines of many shapes take the kernel through each degree of likeness.
func TestKeysInAnyOrderAgainstModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 12))
	members := []string{`"a":1`, `"b":"x"`, `"c":{"d":[2,"]"]}`, `"x":null`, `"a":-2.5`, ` "b": "é\n"`, `"a longer key":0`, `"c":{"e":1}`,
		`"c" :true`, `"\u0061":7`, `"q\"":1`, `"a key of more than thirty-two bytes":0`, `"b":`, `"b"`, `a:1`, ``, "\"a\":\"\xff\"", `"b":1}`}
	for range 200 {
		var text strings.Builder
		kinds, end := 1+rng.IntN(len(members)), []string{"}\n", "}\r\n"}[rng.IntN(2)]
		for range 400 {
			line := make([]string, 1+rng.IntN(4))
			for i := range line {
				if line[i] = members[rng.IntN(min(kinds, 8))]; rng.IntN(100) == 0 {
					line[i] = members[rng.IntN(kinds)]
				}
			}
			text.WriteString("{" + strings.Join(line, ",") + end)
		}
		checkJSONL(t, text.String())
	}
}

func TestBasketsAcrossPieces(t *testing.T) {
	checkBaskets(t, strings.Repeat(basketSeed, 2000)+strings.Repeat("x", 20_000)+" \xff\n"+strings.Repeat("1 2\n", 5000))
}

func FuzzDecodeJSONL(f *testing.F) {
	f.Add(strings.Repeat(`{"a":-1.5e3,"b":"x\n","c":true}`+"\n", 3))
	f.Add(jsonSeed)
	f.Fuzz(checkJSONL)
}

func FuzzDecodeCSV(f *testing.F) {
	f.Add(csvSeed)
	f.Add("1,2,3\n4,5,6")
	f.Fuzz(checkCSV)
}

func FuzzDecodeBaskets(f *testing.F) {
	f.Add(basketSeed)
	f.Fuzz(checkBaskets)
}

func TestShapesJoinInAnyOrder(t *testing.T) {
	shapes := []shape{{kind: batch.JSON}}
	for _, array := range []bool{false, true} {
		shapes = append(shapes, shape{batch.Int, array, true})
		for _, k := range []batch.Kind{batch.Null, batch.Bool, batch.Int, batch.Float, batch.Date, batch.Time, batch.Timestamp, batch.Text} {
			shapes = append(shapes, shape{kind: k, array: array})
		}
	}
	for _, a := range shapes {
		for _, b := range shapes {
			for _, c := range shapes {
				if a.join(b) != b.join(a) || a.join(b).join(c) != a.join(b.join(c)) {
					t.Fatalf("the order of %v, %v and %v matters", a, b, c)
				}
			}
		}
	}
}
