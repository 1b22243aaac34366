package db_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/store"
)

func BenchmarkPush(b *testing.B) {
	for _, rows := range []int{1, 100, 10_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			d, err := db.Open(db.Options{FS: store.OS(b.TempDir())})
			if err != nil {
				b.Fatal(err)
			}
			var body bytes.Buffer
			err = d.Session(engine.Config{}).Run(b.Context(), fmt.Sprintf(`
				CREATE STREAM flows (time TIMESTAMP, router TEXT, src INET, dst INET, src_port BIGINT, dst_port BIGINT, proto TEXT, packets BIGINT, bytes BIGINT);
				CREATE MATERIALIZED VIEW v AS SELECT router, dst_port, count(*), sum(bytes) FROM flows GROUP BY ALL;
				FROM read('gen://flows', rows => %d)`, rows), engine.Encode(&body, "csv"))
			b.ReportAllocs()
			for err == nil && b.Loop() {
				_, err = d.Push(b.Context(), "flows", bytes.NewReader(body.Bytes()), nil, "")
			}
			if err != nil || d.Close() != nil {
				b.Fatal(err)
			}
		})
	}
}
