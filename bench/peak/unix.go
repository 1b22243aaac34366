//go:build unix

package peak

import (
	"os"
	"runtime"
	"syscall"
)

// Of returns the most resident bytes that an ended process had.
func Of(state *os.ProcessState) int64 {
	unit := int64(1024)
	if runtime.GOOS == "darwin" {
		unit = 1
	}
	return unit * int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // narrower on 32-bit systems
}
