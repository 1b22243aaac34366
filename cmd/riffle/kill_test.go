package main

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/servetest"
)

// process is a real server. testscript puts this test's own binary on PATH as riffle.
type process struct{ *servetest.Server }

func serve(t *testing.T, dir string, flags ...string) process {
	t.Helper()
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	s, err := servetest.Start("riffle", dir, flags...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Kill)
	return process{s}
}

func (p process) query(script string) (string, error) { return p.Query(script) }
func (p process) push(body, key string) error         { return p.Push("events", []byte(body), key) }

// TestKill ends the server with kill -9 under load, and now and then in its recovery.
func TestKill(t *testing.T) {
	l, dir, random := &load{t: t, dir: t.TempDir()}, t.TempDir(), rand.New(rand.NewPCG(3, 4))
	s := serve(t, dir, "--allow", l.dir)
	l.declare(s)
	for round := range *rounds {
		l.press(s, func() {
			time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
			s.Kill()
		})
		if s = serve(t, dir, "--allow", l.dir, "--threads", []string{"1", "2", "3"}[round%3]); round%4 != 3 {
			l.check(s)
		}
	}
	l.finish(s)
	if err := s.Stop(); err != nil {
		t.Fatal(err)
	}
}
