package main

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// cached returns the path of a scratch file, which write fills unless an earlier run did.
// So the name must hold all that the content depends on. A file has its name only once it is whole.
func (b *bench) cached(name string, write func(io.Writer) error) (string, error) {
	path := filepath.Join(b.dir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial")
	if err != nil {
		return "", err
	}
	// Syncing keeps the disk's work out of the timings that follow.
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return "", errors.Join(fmt.Errorf("making %s: %w", name, err), os.Remove(file.Name()))
	}
	return path, os.Rename(file.Name(), path)
}

// generated returns a scratch file with the result of a query, in the format of the name's extension.
func (b *bench) generated(name, query string) (string, error) {
	return b.cached(name, b.riffle(query, "--format", formatOf(name)).writeTo)
}

func formatOf(name string) string { return strings.TrimPrefix(filepath.Ext(name), ".") }

// dataSet returns the unpacked content of name.gz in the folder of real data.
func (b *bench) dataSet(name string) ([]byte, error) {
	if b.data == "" {
		return nil, skip("give the folder of real data with -data or RIFFLE_DATA")
	}
	file, err := os.Open(filepath.Join(b.data, name+".gz"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, skip("the data folder has no " + name + ".gz")
	} else if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return io.ReadAll(unpacked)
}

// literal quotes text for SQL.
func literal(text string) string {
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
