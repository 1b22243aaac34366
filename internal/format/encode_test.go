package format

import (
	"encoding/json"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/gen"
)

func encoderOf(t testing.TB, name string, fields []batch.Field, zone *time.Location) *Encoder {
	e, err := NewEncoder(name, fields, zone)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// naiveLine is the model of Encoder.Append for one row.
func naiveLine(name string, fields []batch.Field, b *batch.Batch, i int, zone *time.Location) string {
	delimiter := map[string]string{"csv": ",", "tsv": "\t", "jsonl": ","}[name]
	var parts []string
	for k, v := range b.Cols {
		s := string(AppendText(nil, v, i, zone))
		switch {
		case name == "baskets":
			return string(appendBasket(nil, v, i, zone)) + "\n"
		case name == "jsonl":
			key, _ := json.Marshal(fields[k].Name)
			s = string(AppendJSON(append(key, ':'), v, i, zone))
		case strings.ContainsAny(s, "\"\r\n"+delimiter) || s == "" && !v.IsNull(i):
			s = `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
		}
		parts = append(parts, s)
	}
	if name == "jsonl" {
		return "{" + strings.Join(parts, delimiter) + "}\n"
	}
	return strings.Join(parts, delimiter) + "\n"
}

func TestEncoderAgainstModel(t *testing.T) {
	r, all := rand.New(rand.NewPCG(8, 8)), fieldsOfEveryType()
	for _, c := range []struct {
		name   string
		fields []batch.Field
	}{{"csv", all}, {"tsv", all}, {"jsonl", all}, {"baskets", all[3:4]}, {"baskets", all[4:5]}} {
		zone := zoneNamed(t, "Asia/Kolkata")
		e := encoderOf(t, c.name, c.fields, zone)
		for round := range 60 {
			pieces := [][]string{plainPieces, awkwardPieces, {"a", "é", "\xc3", "\xa9"}}[round%3]
			made, b, rows := valueMaker{r, pieces}.batch(c.fields, 40), batch.New(batch.Types(c.fields)), make([]int32, r.IntN(80))
			for i := range rows {
				rows[i] = r.Int32N(40)
			}
			b.Gather(made, rows)
			got := string(e.Append([]byte("kept"), b))[len("kept"):]
			for i := range b.Len {
				want := naiveLine(c.name, c.fields, b, i, zone)
				rest, ok := strings.CutPrefix(got, want)
				if !ok {
					t.Fatalf("%s wrote\n%q, want\n%q", c.name, got[:min(len(got), len(want))], want)
				}
				got = rest
			}
			if got != "" {
				t.Fatalf("%s wrote %q after its rows", c.name, got)
			}
		}
	}
}

// TestStitcherKernels gives the kernel and its twin the same lanes, and little room.
func TestStitcherKernels(t *testing.T) {
	r, fields := rand.New(rand.NewPCG(11, 11)), fieldsOfEveryType()
	for round := range 2000 {
		e := encoderOf(t, []string{"csv", "jsonl"}[round%2], fields[r.IntN(len(fields)):], nil)
		b := valueMaker{r, [][]string{plainPieces, awkwardPieces}[r.IntN(2)]}.batch(fields[len(fields)-len(e.columns):], 3)
		e.Append(nil, b)
		e.stitcher.row, e.stitcher.col = r.IntN(b.Len), r.IntN(len(e.columns))
		kernel, twin := e.stitcher, e.stitcher
		got, want, room := make([]byte, 4096), make([]byte, 4096), []int{r.IntN(400), 4000}[r.IntN(2)]
		size, wantSize := kernel.run(got[:room]), twin.runGo(want)
		same := size == wantSize && kernel.row == twin.row && kernel.col == twin.col
		if room == 4000 && !same || string(got[:size]) != string(want[:size]) || strings.Trim(string(got[room:]), "\x00") != "" {
			t.Fatalf("with room for %d, the kernel wrote\n%q, and its twin\n%q", room, got[:size], want[:wantSize])
		}
	}
}

func TestEncoderLongAndManyValues(t *testing.T) {
	fields := []batch.Field{
		{Name: strings.Repeat("long name ", 5), Type: batch.Float.Type()}, {Name: "x", Type: batch.Float.Type()},
		{Name: "text", Type: batch.Text.Type()}, {Name: "numbers", Type: batch.ArrayOf(batch.Int.Type())}, {Name: "n", Type: batch.Int.Type()},
	}
	r, e := rand.New(rand.NewPCG(12, 12)), encoderOf(t, "jsonl", fields, nil)
	for round := range 30 {
		b := batch.New(batch.Types(fields))
		for ; b.Len < 1000; b.Len++ {
			for k, x := range []any{1.5, r.Float64(), "a", []any{r.Int64(), r.Int64(), r.Int64N(99)}, r.Int64N(1000 << round)} {
				b.Cols[k].AppendValue(x)
			}
		}
		b.Cols[2].SetText(7, []byte(strings.Repeat("a", round/29*2*stitchWindow)))
		b.Cols[2].Data = slices.Clip(b.Cols[2].Data)
		for i, line := range slices.Collect(strings.Lines(string(e.Append(nil, b)))) {
			if want := naiveLine("jsonl", fields, b, i, nil); line != want {
				t.Fatalf("wrote %.200q, want %.200q", line, want)
			}
		}
	}
}

func TestEncoderOutput(t *testing.T) {
	fields := []batch.Field{{Name: "a,b", Type: batch.Text.Type()}, {Name: "set", Type: batch.ArrayOf(batch.Text.Type())}, {Name: "revision", Type: batch.Int.Type()}}
	b := &batch.Batch{Len: 3, Cols: []*batch.Vector{
		batch.VectorOf(fields[0].Type, "", nil, `say "hi"`),
		batch.VectorOf(fields[1].Type, []any{"1", "22"}, nil, []any{"a b", nil, "c"}),
		batch.VectorOf(fields[2].Type, int64(0), nil, int64(2)),
	}}
	for name, want := range map[string]string{
		"csv": `"a,b",set,revision
"","[""1"",""22""]",0
,,
"say ""hi""","[""a b"",null,""c""]",2
`,
		"jsonl": `{"a,b":"","set":["1","22"]}
{"a,b":null,"set":null,"revision":null}
{"a,b":"say \"hi\"","set":["a b",null,"c"],"revision":2}
`,
		"baskets": "1 22\n\na_b c\n",
	} {
		e := encoderOf(t, name, fields, nil)
		e.OmitLastZero = true
		if got := string(e.Append(e.Header(nil), b)); got != want {
			t.Errorf("%s wrote\n%s\nwant\n%s", name, got, want)
		}
	}
	for _, name := range []string{"xml", "baskets"} {
		if _, err := NewEncoder(name, fields[:1], nil); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s of one text column gave the error %v", name, err)
		}
	}
}

// itemsetRows returns rows as a miner gives them: each of a few stems with every
// subset of some further items, which all have one count.
func itemsetRows(item batch.Kind, n int) ([]batch.Field, *batch.Batch) {
	fields := []batch.Field{{Name: "itemset", Type: batch.ArrayOf(item.Type())}, {Name: "count", Type: batch.Int.Type()}, {Name: "support", Type: batch.Float.Type()}}
	r, dictionary, b := rand.New(rand.NewPCG(9, 9)), batch.NewVector(item.Type()), batch.New(batch.Types(fields))
	for range 1500 {
		var x any = r.Int64N(40000) >> r.IntN(12)
		if item == batch.Text {
			x = strconv.FormatInt(x.(int64), 10)
		}
		dictionary.AppendValue(x)
	}
	var ids []int32
	for b.Len < n {
		items, optional, count := r.Perm(1500)[:12+r.IntN(5)], r.IntN(6), 80+r.Int64N(200)
		for dropped := range uint(1) << optional {
			b.Cols[0].Spans = append(b.Cols[0].Spans, batch.SpanOf(len(ids), len(items)-bits.OnesCount(dropped)))
			for k, id := range items {
				if dropped>>k&1 == 0 {
					ids = append(ids, int32(id))
				}
			}
			b.Cols[1].AppendValue(count)
			b.Cols[2].AppendValue(float64(count) / 99990)
			b.Len++
		}
	}
	b.Cols[0].Elem.Gather(dictionary, ids)
	return fields, b
}

func BenchmarkEncoder(b *testing.B) {
	run := func(what string, fields []batch.Field, rows *batch.Batch) {
		for _, name := range []string{"csv", "jsonl"} {
			b.Run(what+"/"+name, func(b *testing.B) {
				e, buf := encoderOf(b, name, fields, nil), []byte(nil)
				for b.Loop() {
					buf = e.Append(buf[:0], rows)
				}
				reportPerRow(b, rows.Len)
			})
		}
	}
	for _, item := range []batch.Kind{batch.Text, batch.Int} {
		fields, rows := itemsetRows(item, batch.Size)
		run("itemsets of "+item.String(), fields, rows)
	}
	for _, kind := range gen.Kinds() {
		if stream, _ := kind.New(kind.Defaults()); kind.Name == "nexmark/bid" || kind.Name == "flows" {
			columns := make([]int, len(stream.Fields()))
			for i := range columns {
				columns[i] = i
			}
			reader := stream.Reader(columns)
			reader.Claim(stream.Pass(), batch.Size)
			run(kind.Name, stream.Fields(), reader.Read())
		}
	}
	fields := []batch.Field{{Name: "window_end", Type: batch.Timestamp.Type()}, {Name: "n", Type: batch.Int.Type()}}
	rows := batch.New(batch.Types(fields))
	for ; rows.Len < batch.Size; rows.Len++ {
		rows.Cols[0].AppendValue(gen.Start)
		rows.Cols[1].AppendValue(int64(rows.Len))
	}
	run("window", fields, rows)
}
