package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A followed file gives each line once, though the server is killed and the file rotated meanwhile.
func TestFollowAcrossKills(t *testing.T) {
	logs, dir := t.TempDir(), t.TempDir()
	path, written := filepath.Join(logs, "app.log"), 0
	write := func() {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		for i := 0; i < 500 && err == nil; i, written = i+1, written+1 {
			_, err = fmt.Fprintf(f, "n=%d msg=\"a b\"\n", written)
		}
		if err = errors.Join(err, f.Close()); err != nil {
			t.Fatal(err)
		}
	}
	write()
	s := serve(t, dir, "--allow", logs)
	if _, err := s.Query(fmt.Sprintf("CREATE STREAM app FROM read('%s', follow => true)", path)); err != nil {
		t.Fatal(err)
	}
	for round := range 3 {
		write()
		time.Sleep(time.Duration(round) * 20 * time.Millisecond)
		s.Kill()
		write()
		if err := os.Rename(path, fmt.Sprint(path, ".", round)); err != nil {
			t.Fatal(err)
		}
		s = serve(t, dir, "--allow", logs)
	}
	write()
	want := fmt.Sprintf("%d,%d", written, written)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		got, err := s.Query("SELECT count(*), count(DISTINCT n) FROM app")
		if strings.HasSuffix(strings.TrimSpace(got), "\n"+want) {
			return
		} else if err != nil || time.Now().After(deadline) {
			t.Fatalf("got %q and %v, want %s", got, err, want)
		}
	}
}
