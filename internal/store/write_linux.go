package store

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// maxParts is the most buffers that one system call takes.
const maxParts = 1024

func (f osFile) Write(offset int64, parts ...[]byte) error {
	for len(parts) > 0 {
		n, err := unix.Pwritev(int(f.Fd()), parts[:min(len(parts), maxParts)], offset)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return &fs.PathError{Op: "write", Path: f.Name(), Err: err}
		}
		for ; len(parts) > 0 && n >= len(parts[0]); parts = parts[1:] {
			n -= len(parts[0])
			offset += int64(len(parts[0]))
		}
		if n > 0 { // the call stopped within a part
			if _, err := f.WriteAt(parts[0][n:], offset+int64(n)); err != nil {
				return err
			}
			offset, parts = offset+int64(len(parts[0])), parts[1:]
		}
	}
	return nil
}
