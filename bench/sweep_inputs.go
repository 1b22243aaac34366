package main

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// sweepTables holds the select list of each input. In it id is the row's number, ROWS is how many there are, and
// R(n) is a number below n that is drawn anew for each row and each place where it is written.
func sweepTables() map[string]string {
	const (
		words    = "['alpha', 'beta', 'gamma', 'delta', 'north', 'south', 'river', 'stone', 'maple', 'harbour', 'lantern', 'a', 'of', 'the', 'Zulu', 'Quay']"
		word     = words + "[1 + R(16)]"
		sentence = "concat_ws(' ', " + word + ", " + word + ", R(100000), " + word + ", " + word + ", if(R(20) = 0, 'café', 'end'))"
		keys     = `id, TIMESTAMP '2025-01-01' + to_milliseconds(10 * id) AS ts, id * 7919 % ROWS * 1000003 AS u, R(1000) AS k, R(ROWS // 10) AS m,
			if(R(10) = 0, R(ROWS // 10), 0) AS hot, R(1000000) AS i, (1 + R(1000000)) / 1024 AS x, ` + word + " AS word, 'user-' || R(ROWS // 10) AS name"
		numbers = ", 1 + R(1000000) AS j, 1 + R(12) AS n, (1 + R(10000)) / 1024 AS y, (1 + R(999999)) / 1e6 AS p, R(2) = 0 AS b, R(3) = 0 AS c, if(R(4) = 0, NULL, R(1000)) AS gappy"
		point   = "[R(1000) / 8, R(1000) / 8, R(1000) / 8, R(1000) / 8, 1 + R(1000) / 8]"
		ints    = "[R(50), R(50), R(50), R(50), R(50), R(50), R(50), R(50)][:1 + R(8)]"
		moment  = "TIMESTAMP '2000-01-01' + to_seconds(R(1000000000))"
		basket  = "['i' || R(5), 'j' || R(10), 'k' || R(20), 'l' || R(100), 'm' || R(1000)] AS basket"
	)
	wide := "id"
	for i := range 100 {
		wide += fmt.Sprintf(", R(100000) AS i%d, R(100000) / 8 AS x%[1]d, %s AS s%[1]d", i, word)
	}
	return map[string]string{
		"t":    keys + numbers + ", " + basket,
		"keys": "id, id * 7919 % ROWS * 1000003 AS u, R(1000000) AS i",
		"values": "id, R(1000000) AS i, (1 + R(1000000)) / 1024 AS x, " + word + " AS word" + numbers + ", " + sentence + " AS s, " + sentence + " AS s2, " +
			moment + " AS t, " + moment + " AS t2, strftime(" + moment + ", '%d/%m/%Y %H:%M:%S') AS stamp, hex('x' || R(1000000000)) AS code, " +
			ints + " AS a, " + ints + " AS a2, " + point + " AS v, " + point + " AS v2, concat_ws('.', 10, R(256), R(256), R(256)) AS ip, " +
			"json_object('id', id, 'tags', " + ints + ", 'who', json_object('name', " + word + ", 'age', R(90))) AS doc",
		"plain": "id, " + moment + " AS t, R(1000000) AS i, R(1000000) / 1024 AS x, " + word + " AS word, " + sentence + " AS s",
		"wide":  wide,
		"long":  "id, R(1000) AS k, repeat(" + sentence + ", 40) || md5(id::TEXT) || repeat(" + sentence + ", 20) AS s",
	}
}

// input returns a file of a table, which DuckDB writes with some options of COPY from a select list on its columns.
func (s *sweep) input(table string, rows int, extension, columns, options string) (string, error) {
	draws := 0
	list := regexp.MustCompile(`R\([^()]*\)`).ReplaceAllStringFunc(sweepTables()[table], func(r string) string {
		draws++
		return fmt.Sprintf("(hash(id * 1000 + %d) %% %s)::BIGINT", draws, r[1:])
	})
	script := fmt.Sprintf("COPY (SELECT %s FROM (SELECT %s FROM range(ROWS) AS r(id))) TO '/dev/stdout' (%s, USE_TMP_FILE false)", columns, list, options)
	return s.cached(fmt.Sprintf("sweep/%s-%d-%08x.%s", table, rows, uint32(xxh3.HashString(script)), extension), func(w io.Writer) error {
		return duckdbScript(strings.ReplaceAll(script, "ROWS", strconv.Itoa(rows))).writeTo(w)
	})
}

// onTables fills in a query: $name is the Parquet file of that table, which is not compressed so that reading it hides
// little, and $rows is its length.
func (s *sweep) onTables(query string, rows int) (_ string, err error) {
	return regexp.MustCompile(`\$[a-z]+`).ReplaceAllStringFunc(query, func(name string) string {
		if name == "$rows" {
			return strconv.Itoa(rows)
		}
		path, failure := s.input(name[1:], rows, "parquet", "*", "FORMAT parquet, COMPRESSION uncompressed")
		err = cmp.Or(err, failure)
		return literal(path)
	}), err
}

// In place of DuckDB's query:
const (
	same = ""  // it is riffle's
	none = "-" // DuckDB cannot do the job
)

// recipes returns those of a query and of DuckDB's form of it.
func (s *sweep) recipes(query, peer string) (ours, theirs recipe) {
	ours = func(rows int) (command, error) {
		filled, err := s.onTables(query, rows)
		return s.riffle(filled), err
	}
	if peer == none {
		return ours, nil
	}
	return ours, func(rows int) (command, error) {
		filled, err := s.onTables(cmp.Or(peer, query), rows)
		return s.duckdb(filled), err
	}
}

// query returns the probe of a query whose result is printed.
func (s *sweep) query(name, query, peer string) probe {
	ours, theirs := s.recipes(query, peer)
	p := s.contest(name, ours, theirs)
	p.sql = query
	return p
}

// column returns the probe of a query with a column r. All its rows are compared, but the timed runs print only one.
func (s *sweep) column(name, query, peer string) probe {
	const one = "SELECT any_value(r) FROM (%s)"
	if peer == none {
		return s.query(name, fmt.Sprintf(one, query), none)
	}
	p := s.query(name, fmt.Sprintf(one, query), fmt.Sprintf(one, cmp.Or(peer, query)))
	p.check = agreement(s.recipes(query, peer))
	return p
}
