package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A command is one run of a program.
type command struct {
	args []string // the program first
	dir  string   // the working folder, or ""
	pipe string   // a file to send through a pipe to standard input, or ""
}

func program(name string, args ...string) command {
	return command{args: append([]string{name}, args...)}
}

// in returns c with a working folder.
func (c command) in(dir string) command {
	c.dir = dir
	return c
}

// execute runs cmd, which stands for c, to its end. An error carries the last of what it wrote to standard error.
func (c command) execute(cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = c.dir, &stderr
	if c.pipe != "" {
		file, err := os.Open(c.pipe)
		if err != nil {
			return err
		}
		defer file.Close()                    //nolint:errcheck // only read
		cmd.Stdin = struct{ io.Reader }{file} // not an *os.File, so that exec makes a pipe
	}
	if err := cmd.Run(); err != nil {
		const most = 2000
		said := bytes.TrimSpace(stderr.Bytes()[max(0, stderr.Len()-most):])
		return fmt.Errorf("%s: %w: %s", filepath.Base(c.args[0]), err, said)
	}
	return nil
}

// writeTo runs c with w as its standard output.
func (c command) writeTo(w io.Writer) error {
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Stdout = w
	return c.execute(cmd)
}

// text runs c and returns its output, trimmed.
func (c command) text() (string, error) {
	var out strings.Builder
	err := c.writeTo(&out)
	return strings.TrimSpace(out.String()), err
}

// parse runs c and reads its output as it comes, so that none need be kept.
func parse[T any](c command, read func(io.Reader) (T, error)) (T, error) {
	r, w := io.Pipe()
	ended := make(chan error)
	go func() {
		err := c.writeTo(w)
		ended <- errors.Join(err, w.Close())
	}()
	value, err := read(r)
	_, drained := io.Copy(io.Discard, r)
	return value, errors.Join(<-ended, err, drained)
}
