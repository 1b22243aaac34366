package terminal

import (
	"io"

	"github.com/riffledb/riffle/internal/format"
)

// Harmless returns a writer of whole lines that spells out whatever in them could command a terminal.
func Harmless(w io.Writer) io.Writer { return harmless{w} }

type harmless struct{ w io.Writer }

func (h harmless) Write(p []byte) (int, error) {
	if _, err := h.w.Write(format.AppendHarmless(make([]byte, 0, len(p)), p)); err != nil {
		return 0, err
	}
	return len(p), nil
}
