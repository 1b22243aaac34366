//go:build !purego

package format

import "golang.org/x/sys/cpu"

// run is runGo, but for where it judges that a cell might not fit.
func (s *stitcher) run(dst []byte) int {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI2 {
		return stitchAVX2(s, dst)
	}
	return s.runGo(dst)
}

// stitchAVX2 needs a cell to start at.
//
//go:noescape
func stitchAVX2(s *stitcher, dst []byte) int
