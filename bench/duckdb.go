package main

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// queries holds each query as NAME.sql for riffle, beside NAME.PEER.sql for its peers.
//
//go:embed */*.sql
var queries embed.FS

// query returns the text of a file in queries, without its last semicolon.
func query(name string) string {
	text, err := queries.ReadFile(name + ".sql")
	if err != nil {
		panic(err) // the names are fixed in the program
	}
	return strings.TrimSuffix(strings.TrimSpace(string(text)), ";")
}

// nexmarkColumns returns the names and types of a Nexmark table, in words that DuckDB and Flink share.
func nexmarkColumns(table string) []string {
	return strings.Split(map[string]string{
		"person": "id BIGINT, name STRING, emailAddress STRING, creditCard STRING, city STRING, state STRING, " +
			"dateTime TIMESTAMP, extra STRING",
		"auction": "id BIGINT, itemName STRING, description STRING, initialBid BIGINT, reserve BIGINT, dateTime TIMESTAMP, " +
			"expires TIMESTAMP, seller BIGINT, category BIGINT, extra STRING",
		"bid":  "auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, dateTime TIMESTAMP, extra STRING",
		"side": "id BIGINT, label STRING",
	}[table], ", ")
}

func duckdbVersion() (string, error) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		return "", skip("duckdb is not on PATH")
	}
	version, err := program("duckdb", "--version").text()
	return "DuckDB " + version, err
}

// duckdb returns the command that prints a query's result as CSV, in the form that is fastest for DuckDB: it infers
// nothing, and need not keep the order of rows. Each of files, such as bid.csv, is a Nexmark table named after it.
func (b *bench) duckdb(query string, files ...string) command {
	script := fmt.Sprintf("SET threads = %d; SET preserve_insertion_order = false;\n", b.threads)
	for _, file := range files {
		table, format, _ := strings.Cut(file, ".")
		columns := strings.ReplaceAll(strings.Join(nexmarkColumns(table), "',"), " ", ":'") + "'"
		reader := "read_json(%s, format = 'newline_delimited', auto_detect = false, columns = {%s})"
		if format == "csv" {
			reader = "read_csv(%s, header = true, auto_detect = false, columns = {%s})"
		}
		script += fmt.Sprintf("CREATE VIEW %s AS FROM "+reader+";\n", table, literal(file), columns)
	}
	script += "COPY (\n" + query + "\n) TO '/dev/stdout' (FORMAT csv, HEADER, USE_TMP_FILE false);"
	return duckdbScript(script)
}

func duckdbScript(script string) command {
	return program("duckdb", "-init", os.DevNull, "-bail", "-c", script)
}
