package connect

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// OutFile is a file of results, compressed if its name says so. It is written under a temporary name and then renamed, so
// that a query that fails destroys nothing, and one may replace its own input.
type OutFile struct {
	name     string // as the user gave it
	path     string // with links followed
	Replaces bool   // there was a file of that name
	Durable  bool   // it is synced before it takes its name

	mu        sync.Mutex // a run that is abandoned may still be writing
	disk      struct{ *os.File }
	packer    packer // nil for plain text
	unflushed bool
	published bool // it is under its own name
}

type packer interface {
	io.WriteCloser
	Flush() error
}

// Compression returns the extension of path in lower case if it asks for compression, or "".
func Compression(path string) string {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".gz" || extension == ".zst" {
		return extension
	}
	return ""
}

// CreateOutFile gives the mode to a file that is new; one that is replaced keeps its own.
func CreateOutFile(name string, mode fs.FileMode) (*OutFile, error) {
	f := &OutFile{name: name, path: name}
	err := f.open(mode)
	switch {
	case err != nil:
	case Compression(name) == ".gz":
		f.packer = gzip.NewWriter(&f.disk)
	case Compression(name) == ".zst":
		f.packer, err = zstd.NewWriter(&f.disk, zstd.WithEncoderConcurrency(1))
	}
	return f, WriteError(name, err)
}

func (f *OutFile) open(mode fs.FileMode) error {
	old, err := os.Stat(f.path)
	if f.Replaces = err == nil; f.Replaces {
		// This refuses a directory or a read-only file, which a rename would not.
		if f.disk.File, err = os.OpenFile(f.path, os.O_WRONLY, 0); err != nil {
			return err
		}
		if f.published = !old.Mode().IsRegular(); f.published {
			return nil // a device or a pipe
		}
		f.path, err = filepath.EvalSymlinks(f.path)
		if err = cmp.Or(err, f.disk.Close()); err != nil {
			return err
		}
	}
	temporary := filepath.Join(filepath.Dir(f.path), fmt.Sprintf(".riffle-%016x.tmp", rand.Uint64()))
	if f.disk.File, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err == nil && f.Replaces {
		_ = f.disk.Chmod(old.Mode().Perm()) // some file systems have no modes
	}
	return err
}

// Write implements io.Writer.
func (f *OutFile) Write(p []byte) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unflushed = f.packer != nil; f.unflushed {
		n, err = f.packer.Write(p)
	} else {
		n, err = f.disk.Write(p)
	}
	return n, WriteError(f.name, err)
}

// Show lets others read what has been written so far, under the file's own name.
func (f *OutFile) Show() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unflushed {
		f.unflushed, err = false, f.packer.Flush()
	}
	if err == nil && !f.published {
		// Windows renames no open file.
		if err = f.publish(f.disk.Close()); err == nil {
			f.disk.File, err = os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
		}
	}
	return WriteError(f.name, err)
}

// publish renames the file, unless there was an error in closing it.
func (f *OutFile) publish(closed error) error {
	if closed != nil {
		return closed
	}
	err := os.Rename(f.disk.Name(), f.path)
	f.published = err == nil
	return err
}

// Close ends the file. Unless it is published already, keep decides whether it is
// published or removed.
func (f *OutFile) Close(keep bool) (err error) {
	if !f.mu.TryLock() { // the write of an abandoned run
		if f.published {
			return nil // it may be stuck in a pipe
		}
		f.mu.Lock()
	}
	defer f.mu.Unlock()
	if f.packer != nil {
		err = f.packer.Close()
	}
	if f.Durable && keep && !f.published {
		err = cmp.Or(err, f.disk.Sync())
	}
	if err = cmp.Or(err, f.disk.Close()); keep && !f.published {
		err = f.publish(err)
	}
	if !f.published {
		err = cmp.Or(err, os.Remove(f.disk.Name()))
	}
	return WriteError(f.name, err)
}

// File returns the open file, which may be a terminal.
func (f *OutFile) File() *os.File { return f.disk.File }

// Published reports whether the file is under its own name.
func (f *OutFile) Published() bool { return f.published }

// WriteError says which file an error of package os is about, unless that is nil.
func WriteError(name string, err error) error { return fileError("write", name, err) }

// FormatOf returns the format of results that a file's name implies, or "".
func FormatOf(path string) string {
	switch extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), Compression(path))); extension {
	case ".csv", ".tsv", ".jsonl", ".parquet", ".html":
		return extension[1:]
	case ".json", ".ndjson":
		return "jsonl"
	case ".dat":
		return "baskets"
	}
	return ""
}
