package main

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffledb/riffle"
	"github.com/riffledb/riffle/internal/servetest"
)

// A client runs a query, reads all its result, and returns the number of rows.
type client func(query string) (rows int64, err error)

// interfaces sends some queries through each way in. They are neighbours of the command line, and must give as many rows.
func (s *sweep) interfaces() (all []family) {
	server := sync.OnceValues(func() (*servetest.Server, error) {
		dir, err := s.scratch()
		if err != nil {
			return nil, err
		}
		started, err := s.serve(dir, "--allow", filepath.Join(s.dir, "sweep"))
		if err == nil {
			s.cleanups = append(s.cleanups, started.Kill)
		}
		return started, err
	})
	served := func(ask func(*servetest.Server, string) (int64, error)) client {
		return func(query string) (int64, error) {
			started, err := server()
			if err != nil {
				return 0, err
			}
			return ask(started, query)
		}
	}
	for _, c := range []shape{
		{name: "a filter", rows: 1_000_000, reads: "SELECT id, upper(name) FROM $t WHERE i % 100 = 0"},
		{name: "a sliding window", rows: 1_000_000, reads: "SELECT window_end, word, approx_count_distinct(i) FROM $t [LAST 10 MINUTES EVERY 1 MINUTE] GROUP BY word"},
		{name: "many rows", rows: 1_000_000, reads: "FROM $plain"},
		{name: "wide rows", rows: 20_000, reads: "FROM $wide"},
		{name: "long strings", rows: 30_000, reads: "FROM $long"},
	} {
		through := func(name string, ask client) probe {
			return probe{name: name, check: func(rows int) error {
				query, err := s.onTables(c.reads, rows)
				got, failure := ask(query)
				want, wrong := s.byCommand(query)
				return cmp.Or(err, failure, wrong, sameCount(got, want))
			}, ours: func(rows int) (usage, error) {
				query, err := s.onTables(c.reads, rows)
				began := time.Now()
				_, failure := ask(query)
				return usage{time: time.Since(began)}, cmp.Or(err, failure)
			}}
		}
		all = append(all, family{"Interfaces, " + c.name, c.rows, []probe{through("command line", s.byCommand),
			through("PostgreSQL wire", served(byWire)), through("HTTP", served(byHTTP)), through("Go package", s.byPackage)}})
	}
	return all
}

// scratch returns a folder that lasts until the sweep ends.
func (s *sweep) scratch() (string, error) {
	dir, err := os.MkdirTemp(s.dir, "data")
	s.cleanups = append(s.cleanups, func() { _ = os.RemoveAll(dir) })
	return dir, err
}

func (s *sweep) byCommand(query string) (int64, error) {
	var lines lineCounter
	err := s.riffle(query).writeTo(&lines)
	return lines.Load() - 1, err
}

func byHTTP(s *servetest.Server, query string) (int64, error) {
	answer, err := s.Open(context.Background(), http.MethodPost, "/v1/sql", strings.NewReader(query))
	if err != nil {
		return 0, err
	}
	var lines lineCounter
	_, err = io.Copy(&lines, answer)
	return lines.Load(), cmp.Or(err, answer.Close())
}

func byWire(s *servetest.Server, query string) (rows int64, err error) {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, s.PG)
	if err != nil {
		return 0, err
	}
	result := conn.ExecParams(ctx, query, nil, nil, nil, nil)
	for result.NextRow() {
		rows++
	}
	_, err = result.Close()
	return rows, cmp.Or(err, conn.Close(ctx))
}

func (s *sweep) byPackage(query string) (rows int64, err error) {
	e, err := riffle.Open(riffle.Options{Threads: s.threads})
	if err != nil {
		return 0, err
	}
	defer e.Close() //nolint:errcheck // it is in memory
	for _, err := range riffle.Query[[]any](context.Background(), e, query) {
		if err != nil {
			return 0, err
		}
		rows++
	}
	return rows, nil
}
