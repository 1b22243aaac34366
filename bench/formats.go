package main

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
)

// formatsSuite measures the forms of input that are harder than the plain rows of filesSuite.
func formatsSuite(b *bench) error {
	version, err := duckdbVersion()
	if err != nil {
		return err
	}
	rows := b.scaled(2_000_000)
	t := b.table(fmt.Sprintf("%d bids against %s, with its columns declared, and against awk.", rows, version),
		"result rows", "riffle, ms", "peer, ms", "ratio", "target")
	contest := func(name string, target float64, entrants func() (ours, theirs command, err error)) {
		t.run(name, func() ([]string, error) {
			ours, theirs, err := entrants()
			if err != nil {
				return nil, err
			}
			rows, err := agree(ours, theirs)
			if err != nil {
				return nil, err
			}
			return b.contest(fmt.Sprint(rows), target, ours, theirs)
		})
	}
	for _, c := range textCases() {
		contest(c.name, 2, func() (_, _ command, err error) {
			path, err := b.cached(fmt.Sprintf("formats-%d/%s", rows, c.file), func(w io.Writer) error { return b.copyBids(rows, c.rows, c.options, w) })
			reader := "read_json(%s, format = 'newline_delimited', auto_detect = false, columns = {%s})"
			if formatOf(c.file) == "csv" {
				reader = "read_csv(%s, header = true, auto_detect = false, quote = '\"', escape = '\"', columns = {%s})"
			}
			typed := strings.Replace(c.query, "->>'channel'", ".channel", 1) // DuckDB is faster with a struct than with JSON
			return b.riffle(fmt.Sprintf(c.query, literal(path))), b.duckdb(fmt.Sprintf(typed, fmt.Sprintf(reader, literal(path), c.columns))), err
		})
	}
	for _, c := range [][2]string{
		{"numbers", "SELECT auction % 100, count(*), sum(price), max(bidder) FROM $ GROUP BY 1"},
		{"text", "SELECT channel, count(*), max(length(url)) FROM $ GROUP BY 1"},
		{"all columns", "SELECT * FROM $ WHERE auction % 123 = 0"},
		{"pruned", "SELECT auction, price, url FROM $ WHERE auction BETWEEN 5000 AND 5100"},
	} {
		contest("parquet, "+c[0], 0.5, func() (_, _ command, err error) {
			path, err := b.parquetBids(rows)
			query := strings.ReplaceAll(c[1], "$", literal(path))
			return b.riffle(query), b.duckdb(query), err
		})
	}
	t.run("parquet, writing", func() ([]string, error) { return b.writeParquet(rows) })
	for _, c := range logCases() {
		contest("access log, "+c[0], 2, func() (_, _ command, err error) {
			awk, err := exec.LookPath("mawk")
			if err != nil {
				return command{}, command{}, skip("mawk is not on PATH")
			}
			path, err := b.accessLog(rows)
			return b.riffle(fmt.Sprintf(c[1], literal(path))), program(awk, c[2], path), err
		})
	}
	return nil
}

func (b *bench) contest(rows string, target float64, ours, theirs command) ([]string, error) {
	took, err := b.race(each(ours, theirs)...)
	if err != nil {
		return nil, err
	}
	lead := ratio(took[1].time, took[0].time)
	return []string{rows, ms(took[0].time), ms(took[1].time), times(lead), b.atLeast(lead, target)}, nil
}

// textCase is a file that DuckDB makes from the bids, and a query of it with %s for the source.
type textCase struct{ name, file, rows, options, columns, query string }

func textCases() []textCase {
	const (
		note    = `'say "' || channel || '", then' || CASE WHEN bidder % 10 = 0 THEN chr(10) ELSE ' ' END || url`
		noted   = "auction, bidder, price, channel, " + note + " AS note, dateTime"
		columns = "auction: 'BIGINT', bidder: 'BIGINT', price: 'BIGINT', channel: 'TEXT', note: 'TEXT', dateTime: 'TIMESTAMP'"
		query   = "SELECT channel, count(*), sum(price), max(length(note)) FROM %s GROUP BY 1"
		raw     = "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''"
		members = `'"auction":' || auction, '"bidder":' || bidder, '"price":' || price, '"channel":"' || channel || '"', '"note":"' || url || '"'`
	)
	return []textCase{
		{"csv, all quoted", "quoted.csv", "auction, bidder, price, channel, url AS note, dateTime", "FORMAT csv, FORCE_QUOTE *", columns, query},
		{"csv, quotes and line ends within", "escaped.csv", noted, "FORMAT csv", columns, query},
		{"csv, all rows out", "escaped.csv", noted, "FORMAT csv", columns, "SELECT auction, price, channel, dateTime FROM %s"},
		{"jsonl, escapes", "escaped.jsonl", noted, "FORMAT json", columns, query},
		{"jsonl, nested", "nested.jsonl", "auction, {id: bidder, via: {channel: channel, url: url}} AS who, [price, auction] AS amounts, dateTime", "FORMAT json",
			"who: 'STRUCT(id BIGINT, via STRUCT(channel TEXT, url TEXT))', amounts: 'BIGINT[]'", "SELECT who.via->>'channel', count(*), sum(amounts[1]) FROM %s GROUP BY 1"},
		{"jsonl, keys in any order", "shuffled.jsonl",
			"'{' || array_to_string(list_select([" + members + "], list_grade_up(list_transform(range(5), lambda i: hash(i, price, url)))), ',') || '}'", raw, columns, query},
	}
}

// copyBids has DuckDB write some expressions of the bids.
func (b *bench) copyBids(rows int, expressions, options string, w io.Writer) error {
	path, err := b.bids(rows, "csv")
	if err != nil {
		return err
	}
	return duckdbScript(fmt.Sprintf("COPY (SELECT %s FROM read_csv(%s, types = {dateTime: 'TIMESTAMP'})) TO '/dev/stdout' (%s, USE_TMP_FILE false)",
		expressions, literal(path), options)).writeTo(w)
}

func (b *bench) parquetBids(rows int) (string, error) {
	return b.cached(fmt.Sprintf("formats-%d/bid.parquet", rows), func(w io.Writer) error {
		return b.copyBids(rows, "*", "FORMAT parquet", w)
	})
}

// writeParquet has both copy a Parquet file, and DuckDB compare riffle's copy with it.
func (b *bench) writeParquet(rows int) ([]string, error) {
	path, err := b.parquetBids(rows)
	if err != nil {
		return nil, err
	}
	all := "SELECT * FROM " + literal(path)
	copied := filepath.Join(filepath.Dir(path), "copy.parquet")
	if err := b.riffle(all, "-o", copied).writeTo(io.Discard); err != nil {
		return nil, err
	}
	const sum = "SELECT count(*), sum(hash(auction, bidder, price, channel, url, epoch_us(dateTime), extra))::TEXT || '.' FROM "
	if _, err := agree(b.duckdb(sum+literal(copied)), b.duckdb(sum+literal(path))); err != nil {
		return nil, err
	}
	return b.contest(fmt.Sprint(rows), 0.5, b.riffle(all, "--format", "parquet"),
		duckdbScript(fmt.Sprintf("SET threads = %d; COPY (%s) TO '/dev/stdout' (FORMAT parquet, USE_TMP_FILE false)", b.threads, all)))
}

func (b *bench) accessLog(rows int) (string, error) {
	const line = `format('10.0.{}.{} - - [{} +0000] "GET /item/{}?via={} HTTP/1.1" {} {} "{}" "Mozilla/5.0 (X11; Linux x86_64; rv:{}.0) Gecko/20100101 Firefox"',
		bidder // 256 % 256, bidder % 256, strftime(dateTime, '%d/%b/%Y:%H:%M:%S'), auction % 5000, channel, [200, 200, 200, 304, 200, 404, 200, 500][1 + price % 8],
		price % 100000, url, 100 + bidder % 40)`
	return b.cached(fmt.Sprintf("formats-%d/access.log", rows), func(w io.Writer) error {
		return b.copyBids(rows, line, "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''", w)
	})
}

// logCases are each a name, a query and an awk program. The programs trust that no field has a space.
func logCases() [][3]string {
	return [][3]string{
		{"bytes by status", "SELECT status, count(*), sum(bytes) FROM %s GROUP BY 1",
			`{ n[$9]++; b[$9] += $10 } END { print "a,b,c"; for (s in n) printf "%s,%d,%.0f\n", s, n[s], b[s] }`},
		{"paths not found", "SELECT path, count(*) FROM %s WHERE status = 404 GROUP BY 1",
			`index($0, "\" 404 ") && $9 == 404 { n[substr($7, 1, index($7 "?", "?") - 1)]++ } END { print "a,b"; for (p in n) print p "," n[p] }`},
		{"clients", "SELECT client, count(*) FROM %s GROUP BY 1",
			`{ n[substr($0, 1, index($0, " ") - 1)]++ } END { print "a,b"; for (c in n) print c "," n[c] }`},
	}
}
