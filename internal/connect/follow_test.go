package connect

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// follower takes what a followed source has, without waiting.
type follower struct {
	*testing.T
	uri      string
	opts     Options
	env      Env
	scan     Scan
	position []byte
	contents
}

// restart opens the source as a server does: with its pinned options, after the last position.
func (f *follower) restart() {
	f.Helper()
	if f.scan != nil {
		must(f.T, f.scan.Close())
	}
	source, err := Open(f.uri, f.opts, f.env)
	must(f.T, err)
	for name, value := range source.(Lasting).Pinned() {
		if value != nil {
			f.opts[name] = value
		}
	}
	must(f.T, source.(Resumable).Resume(f.position))
	scan, err := source.Scan(context.Background(), []int{0, 1})
	must(f.T, err)
	f.scan = scan
	f.Cleanup(func() { _ = scan.Close() })
}

func (f *follower) drain() (trouble error) {
	f.Helper()
	r := f.scan.Reader().(*followReader)
	for {
		found, trouble := r.poll(true)
		if !found {
			return trouble
		}
		f.add(r.Decode())
		settled, err := r.Settle()
		must(f.T, err)
		f.position, f.rejects = settled.Position, append(f.rejects, settled.Rejects...)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	_, err = f.WriteString(text)
	must(t, errors.Join(err, f.Close()))
}

func TestFollowThroughRandomRotations(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { followRandomly(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func followRandomly(t *testing.T, rng *rand.Rand) {
	dir := t.TempDir()
	path := filepath.Join(dir, "app.log")
	f := &follower{T: t, uri: path + []string{"", "*"}[rng.IntN(2)], opts: Options{"follow": true}}
	header, line := "n,s\n", "%d,\"a\nb\"\n"
	if rng.IntN(2) == 0 {
		header, line = "", "n=%d s=\"a\\nb\"\n"
	}
	var want, story []string
	write := func(to string) {
		for range 1 + rng.IntN(30) {
			text := fmt.Sprintf(line, len(want))
			want = append(want, fmt.Sprintf("%d|a\nb", len(want)))
			if cut := rng.IntN(20 * len(text)); cut < len(text) {
				appendTo(t, to, text[:cut])
				if text = text[cut:]; f.scan != nil {
					must(t, f.drain())
				}
			}
			appendTo(t, to, text)
		}
	}
	appendTo(t, path, header)
	write(path)
	f.restart()
	must(t, f.drain())
	for step := range 12 {
		rotated := path + "." + strconv.Itoa(step)
		text, err := os.ReadFile(path)
		must(t, err)
		action := []string{"write", "rename", "copy", "compress", "restart"}[rng.IntN(5)]
		switch story = append(story, action); action {
		case "rename":
			must(t, os.Rename(path, rotated))
			appendTo(t, path, header)
			write(rotated)
		case "copy":
			appendTo(t, rotated, string(text[:len(text)/2]))
			must(t, f.drain())
			appendTo(t, rotated, string(text[len(text)/2:]))
			if rng.IntN(3) == 0 { // these are in no copy, but are read in time
				write(path)
				must(t, f.drain())
			}
			must(t, os.WriteFile(path, []byte(header), 0o600))
		case "compress":
			writeInput(t, dir, filepath.Base(rotated)+".gz", string(text))
			must(t, os.Remove(path))
			appendTo(t, path, header)
		case "restart":
			f.restart()
		}
		if write(path); rng.IntN(2) == 0 {
			story = append(story, "read")
			must(t, f.drain())
		}
	}
	must(t, f.drain())
	slices.Sort(want)
	if slices.Sort(f.rows); !slices.Equal(f.rows, want) || f.rejects != nil {
		t.Errorf("%s with header %q, after %v: got %d rows (%d distinct) of %d, and %v", filepath.Base(f.uri), header, story,
			len(f.rows), len(slices.Compact(f.rows)), len(want), f.rejects)
	}
}

func TestFollowNewFiles(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	guard, err := NewGuard([]string{dir}, t.TempDir())
	must(t, err)
	f := &follower{T: t, uri: filepath.Join(dir, "*.csv"), opts: Options{"follow": true}, env: Env{Guard: guard}}
	writeInput(t, dir, "a.csv", "n,s\n1,x\n")
	f.restart()
	must(t, f.drain())
	writeInput(t, dir, "b.csv", "n,s\n1,x\n")
	must(t, f.drain())
	writeInput(t, dir, "c.csv", "Title\ns,n\ny,2\nz,oops\nunfinished")
	f.restart()
	must(t, f.drain())
	if got := strings.Join(f.rows, " "); got != "1|x 1|x 2|y" || len(f.rejects) != 1 {
		t.Fatalf("got %s and %v", got, f.rejects)
	}
	wantError(t, f.rejects[0].Reason, "c.csv: line 4")

	if os.Symlink(writeInput(t, outside, "secret.csv", "n,s\n9,z\n"), filepath.Join(dir, "d.csv")) != nil {
		t.Skip("links cannot be made")
	}
	if err := f.drain(); !errors.Is(err, ErrNotAllowed) || len(f.rows) != 3 {
		t.Errorf("got %v and %v", f.rows, err)
	}
}
