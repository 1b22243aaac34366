package main

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// A shape is a table of the sweep, and a select list that depends on each of its columns.
type shape struct {
	name, table string
	rows        int
	reads       string
}

func (s *sweep) formats() (all []family) {
	wide := "sum(id)"
	for i := range 100 {
		wide += fmt.Sprintf(", sum(i%d), sum(x%[1]d), max(s%[1]d)", i)
	}
	for _, shape := range []shape{
		{"plain rows", "plain", 1_000_000, "sum(id), max(t), sum(i), sum(x), max(word), max(s)"},
		{"wide rows", "wide", 20_000, wide},
		{"long strings", "long", 30_000, "sum(id), sum(k), max(s)"},
	} {
		all = append(all, s.reading(shape), s.writing(shape))
	}
	return append(all, s.logs())
}

func (s *sweep) reading(shape shape) family {
	f := family{name: "Reading " + shape.name, rows: shape.rows}
	for _, format := range [][2]string{
		{"csv", "FORMAT csv"}, {"tsv", `FORMAT csv, DELIMITER '\t'`}, {"jsonl", "FORMAT json"}, {"json", "FORMAT json, ARRAY true"},
		{"csv.gz", "FORMAT csv, COMPRESSION gzip"}, {"jsonl.zst", "FORMAT json, COMPRESSION zstd"},
		{"parquet", "FORMAT parquet"}, {"zstd.parquet", "FORMAT parquet, COMPRESSION zstd"},
	} {
		by := func(engine func(query string) command) recipe {
			return func(rows int) (command, error) {
				path, err := s.input(shape.table, rows, format[0], "*", format[1])
				return engine("SELECT " + shape.reads + " FROM " + literal(path)), err
			}
		}
		f.probes = append(f.probes, s.contest(format[0], by(func(q string) command { return s.riffle(q) }), by(func(q string) command { return s.duckdb(q) })))
	}
	return f
}

// writing checks a format by having DuckDB read what riffle wrote.
func (s *sweep) writing(shape shape) family {
	f := family{name: "Writing " + shape.name, rows: shape.rows}
	all := "FROM $" + shape.table
	for _, format := range [][2]string{
		{"csv", "FORMAT csv"}, {"tsv", `FORMAT csv, DELIMITER '\t'`}, {"jsonl", "FORMAT json"}, {"parquet", "FORMAT parquet"}, {"spreadsheet"}, {"table"}, {"html"},
	} {
		ours := func(rows int) (command, error) {
			query, err := s.onTables(all, rows)
			if format[0] == "html" {
				query += " LIMIT 400000" // a report has a limit
			}
			return s.riffle(query, "--format", format[0]), err
		}
		if format[1] == "" {
			f.probes = append(f.probes, s.contest(format[0], ours, nil))
			continue
		}
		p := s.contest(format[0], ours, func(rows int) (command, error) {
			query, err := s.onTables(all, rows)
			return duckdbScript(fmt.Sprintf("SET threads = %d; COPY (%s) TO '/dev/stdout' (%s, USE_TMP_FILE false)", s.threads, query, format[1])), err
		})
		reads := "SELECT " + strings.Replace(shape.reads, "max(t)", "epoch(max(t::TIMESTAMPTZ))", 1)
		_, original := s.recipes(reads+" "+all, same)
		p.check = agreement(func(rows int) (command, error) {
			query, err := s.onTables(all, rows)
			path := filepath.Join(s.dir, "sweep", "written."+format[0])
			return s.duckdb(reads + " FROM " + literal(path)), cmp.Or(err, s.riffle(query, "-o", path).writeTo(io.Discard))
		}, original)
		f.probes = append(f.probes, p)
	}
	return f
}

// logs are the formats that DuckDB does not read. Their answers are checked against the table that they were made from.
func (s *sweep) logs() family {
	f := family{name: "Logs and baskets", rows: 1_000_000}
	for _, c := range []struct{ name, line, options, answer string }{
		{"access_log", `format('10.0.0.{} - - [{} +0000] "GET /{}?id={} HTTP/1.1" 200 {} "-" "{}"', id % 256, strftime(t, '%d/%b/%Y:%H:%M:%S'), word, id, i, s)`,
			"format => 'access_log'", "sum(bytes), max(time), max(user_agent)"},
		{"logfmt", `format('t={} i={} x={} word={} s="{}"', strftime(t, '%Y-%m-%dT%H:%M:%SZ'), i, x, word, s)`, "format => 'logfmt'", "sum(i), max(t), max(s)"},
		{"regex", `format('[{}] {} took {}: {}', t, word, i, s)`, `pattern => '\[(?<t>.*)\] (?<word>\w+) took (?<i>\d+): (?<s>.*)'`, "sum(i), max(t), max(s)"},
		{"lines", "format('{:07d} {} {}', i, t, s)", "format => 'lines'", "sum(line[:7]::BIGINT), max(line[9:27]), max(line[29:])"},
		{"baskets", "format('{} {} {}', i, strftime(t, '%Y-%m-%dT%H:%M:%SZ'), replace(s, ' ', '_'))", "format => 'baskets'",
			"sum(items[1]::BIGINT), max(items[2]), max(replace(items[3], '_', ' '))"},
	} {
		ours := func(rows int) (command, error) {
			path, err := s.input("plain", rows, "txt", c.line, "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''")
			return s.riffle(fmt.Sprintf("SELECT %s FROM read(%s, %s)", c.answer, literal(path), c.options)), err
		}
		_, original := s.recipes("SELECT sum(i), max(t), max(s) FROM $plain", same)
		p := s.contest("reading "+c.name, ours, nil)
		p.check = agreement(ours, original)
		f.probes = append(f.probes, p)
	}
	f.probes = append(f.probes, s.contest("writing baskets", func(rows int) (command, error) {
		query, err := s.onTables("SELECT basket FROM $t", rows)
		return s.riffle(query, "--format", "baskets"), err
	}, nil))
	return f
}
