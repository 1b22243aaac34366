package cli

import (
	"cmp"
	"errors"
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

// file is the file of -o. It is written under a temporary name and then renamed, so
// that a query that fails destroys nothing, and one may replace its own input.
type file struct {
	name     string // as the user gave it
	path     string // with links followed
	replaces bool
	durable  bool // it is synced before it takes its name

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

// compression returns the extension of path in lower case if it asks for compression, or "".
func compression(path string) string {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".gz" || extension == ".zst" {
		return extension
	}
	return ""
}

// createFile gives the mode to a file that is new; one that is replaced keeps its own.
func createFile(name string, mode fs.FileMode) (*file, error) {
	f := &file{name: name, path: name}
	err := f.open(mode)
	switch {
	case err != nil:
	case compression(name) == ".gz":
		f.packer = gzip.NewWriter(&f.disk)
	case compression(name) == ".zst":
		f.packer, err = zstd.NewWriter(&f.disk, zstd.WithEncoderConcurrency(1))
	}
	return f, writeError(name, err)
}

func (f *file) open(mode fs.FileMode) error {
	old, err := os.Stat(f.path)
	if f.replaces = err == nil; f.replaces {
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
	if f.disk.File, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err == nil && f.replaces {
		_ = f.disk.Chmod(old.Mode().Perm()) // some file systems have no modes
	}
	return err
}

func (f *file) Write(p []byte) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unflushed = f.packer != nil; f.unflushed {
		n, err = f.packer.Write(p)
	} else {
		n, err = f.disk.Write(p)
	}
	return n, writeError(f.name, err)
}

// show lets others read what has been written so far, under the file's own name.
func (f *file) show() (err error) {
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
	return writeError(f.name, err)
}

// publish renames the file, unless there was an error in closing it.
func (f *file) publish(closed error) error {
	if closed != nil {
		return closed
	}
	err := os.Rename(f.disk.Name(), f.path)
	f.published = err == nil
	return err
}

// close ends the file. Unless it is published already, keep decides whether it is
// published or removed.
func (f *file) close(keep bool) (err error) {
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
	if f.durable && keep && !f.published {
		err = cmp.Or(err, f.disk.Sync())
	}
	if err = cmp.Or(err, f.disk.Close()); keep && !f.published {
		err = f.publish(err)
	}
	if !f.published {
		err = cmp.Or(err, os.Remove(f.disk.Name()))
	}
	return writeError(f.name, err)
}

func writeError(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", name, cause(err))
}

// cause strips the operation and the path from an error of package os.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
