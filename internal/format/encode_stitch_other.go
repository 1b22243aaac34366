//go:build !amd64 || purego

package format

func (s *stitcher) run(dst []byte) int { return s.runGo(dst) }
