package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// enlargePipe lets a pipe hold a whole batch of text, so that the writer need not
// wait on the reader. If the system refuses, the pipe works as it is.
func enlargePipe(f *os.File) { _, _ = unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, 1<<20) }
