package parquet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

type encodedRow struct {
	Plain    int64    `parquet:",plain"`
	Delta    int64    `parquet:",delta"`
	Narrow   int32    `parquet:",delta"`
	Split    float64  `parquet:",split"`
	Indexed  int64    `parquet:",dict"`
	Flag     bool     `parquet:""`
	Gappy    *int64   `parquet:""`
	Text     string   `parquet:",plain"`
	Lengths  string   `parquet:""`
	Prefixed string   `parquet:",delta"`
	Outgrown string   `parquet:",dict"`
	Words    []string `parquet:",list"`
}

// DuckDB writes a column of a group as one page. parquet-go writes many, of both versions, and gives
// up a dictionary halfway.
func TestManyPagesOfEachEncoding(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	number := func() int64 { return int64(rng.Uint64()) >> rng.IntN(64) }
	text := func() string { return strings.Repeat("é", rng.IntN(4)*rng.IntN(30)) + fmt.Sprint(rng.IntN(1000)) }
	rows := make([]encodedRow, 2000)
	for i := range rows {
		rows[i] = encodedRow{number(), number() >> (i / 30), int32(number()), 1 + rng.Float64(), rng.Int64N(9), rng.IntN(3) == 0, nil,
			text(), text(), text(), text(), []string{text(), "", text()}[:rng.IntN(4)]}
		if i < 500 || rng.IntN(3) > 0 && i%500 > 200 {
			rows[i].Gappy = new(number())
		}
	}
	for i, codec := range []compress.Codec{&peer.Uncompressed, &peer.Uncompressed, &peer.Snappy, &peer.Snappy} {
		var file bytes.Buffer
		err := peer.Write(&file, rows, peer.Compression(codec), peer.DataPageVersion(1+i%2), peer.PageBufferSize(1000),
			peer.DictionaryMaxBytes(8000), peer.MaxRowsPerRowGroup(1200))
		if err != nil {
			t.Fatal(err)
		}
		got, err := read(file.Bytes())
		if err != nil || got.Len != len(rows) {
			t.Fatalf("file %d: %v", i, err)
		}
		f, _ := Open(bytes.NewReader(file.Bytes()), int64(file.Len()), nil)
		all := &batch.Vector{Type: batch.RowOf(f.Fields()...), Fields: got.Cols}
		for row, want := range rows {
			if text, _ := json.Marshal(want); !bytes.Equal(format.AppendJSON(nil, all, row, nil), text) {
				t.Fatalf("file %d, row %d:\n got %s\nwant %s", i, row, format.AppendJSON(nil, all, row, nil), text)
			}
		}
	}
}
