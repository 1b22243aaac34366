package connect

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Every real file is read with no options, or is refused with the name of the one that reads it.
func TestRealFiles(t *testing.T) {
	dir := os.Getenv("RIFFLE_DATA")
	if dir == "" || testing.Short() {
		t.Skip("RIFFLE_DATA does not name the folder of real data, or the run is short")
	}
	known := map[string]struct {
		rows          int
		field         string
		option, value string
	}{
		"apache_access.log.gz":           {rows: 10000, field: "time TIMESTAMP"},
		"bakery.csv.gz":                  {rows: 21293, field: "Date DATE"},
		"bars_1min_2006.csv.gz":          {30889, "t TIME", "columns", "d DATE, t TIME, o DOUBLE, h DOUBLE, l DOUBLE, c DOUBLE, v BIGINT, i BIGINT"},
		"flows_argus.csv.gz":             {rows: 6751, field: "StartTime TIMESTAMP"},
		"green_tripdata_2023-03.parquet": {rows: 72044, field: "lpep_pickup_datetime TIMESTAMP"},
		"groceries.basket.csv.gz":        {9835, "items TEXT[]", "format", "baskets"},
		"household_power.txt.gz":         {rows: 48424, field: "Voltage DOUBLE"},
		"kosarak-100k.dat.gz":            {rows: 100000, field: "items TEXT[]"},
		"nab_label_windows.json.gz":      {rows: 1, field: "realKnownCause/nyc_taxi.csv JSON"},
		"online-retail.csv.gz":           {rows: 541909, field: "InvoiceNo TEXT"},
		"wikiticker.jsonl.gz":            {rows: 39244, field: "time TIMESTAMP"},
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*", "*.[gp]*"))
	for _, path := range paths {
		want := known[filepath.Base(path)]
		rows, fields, err := countRows(path, nil)
		if want.option != "" {
			wantError(t, err, want.option+" =>")
			rows, fields, err = countRows(path, Options{want.option: want.value})
		}
		if want.rows == 0 { // a row for each line but a header
			lines, _, _ := countRows(path, Options{"format": "lines"})
			if want.rows = lines; !strings.HasSuffix(path, ".dat.gz") {
				want.rows--
			}
		}
		if err != nil || rows != want.rows || !strings.Contains(fields, want.field) || strings.Contains(fields, "column0") {
			t.Errorf("%s: got %d rows, not %d, of %.300s, and %v", path, rows, want.rows, fields, err)
		}
	}
	if len(paths) < len(known) {
		t.Errorf("%s has only %d files", dir, len(paths))
	}
}

func countRows(path string, opts Options) (rows int, fields string, err error) {
	source, err := Open(path, opts, Env{})
	if err != nil {
		return 0, "", err
	}
	for again := true; again; again = source.Widen(err) {
		var columns []int
		rows, fields = 0, ""
		for i, f := range source.Info().Fields {
			columns, fields = append(columns, i), fields+f.Name+" "+f.Type.String()+", "
		}
		var scan Scan
		if scan, err = source.Scan(context.Background(), columns); err != nil {
			continue
		}
		for r := scan.Reader(); err == nil; {
			if err = r.Claim(); err == nil {
				var settled Settled
				n := r.Decode().Len
				if settled, err = r.Settle(); settled.Redone != nil {
					n = settled.Redone.Len
				}
				rows += n
			}
		}
		if _ = scan.Close(); errors.Is(err, io.EOF) {
			err = nil
		}
	}
	return rows, fields, err
}
