package window

// Frames cut an axis into stretches that cannot be divided, because only a summary
// of each is left. A Schedule that has them refreshes at their ends alone, and its
// windows start at their starts.
type Frames interface {
	// Frame returns the stretch [from, to) that holds t.
	Frame(t int64) (from, to int64)
}

// Outward returns the least period of whole frames that holds [from, to).
func Outward(f Frames, from, to int64) (int64, int64) { return down(f, from), up(f, to) }

func down(f Frames, t int64) int64 {
	if f != nil && t != Dawn && t != Never {
		t, _ = f.Frame(t)
	}
	return t
}

func up(f Frames, t int64) int64 {
	if f != nil && t != Dawn && t != Never {
		_, t = f.Frame(t - 1)
	}
	return t
}
