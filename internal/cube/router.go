package cube

import "slices"

// Router finds the frames of many rows.
type Router struct {
	cuts  *Cuts
	known []period // in order
	met   []int64
	calls int
}

type period struct {
	from, to int64
	call     int // the last that met it
}

// Starts sets out[i] to the start of the frame that holds times[i].
func (r *Router) Starts(cuts *Cuts, out, times []int64) {
	if r.cuts != cuts || len(r.known) > 1<<14 {
		r.cuts, r.known = cuts, r.known[:0]
	}
	r.met = r.met[:0]
	r.calls++
	var p period
	for i, t := range times {
		if t < p.from || t >= p.to {
			p = r.find(t)
		}
		out[i] = p.from
	}
}

// Met returns the distinct starts that the last call of Starts gave.
func (r *Router) Met() []int64 { return r.met }

func (r *Router) find(t int64) (p period) {
	low, high := 0, len(r.known)
	for low < high {
		if middle := (low + high) / 2; r.known[middle].to <= t {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(r.known) || t < r.known[low].from {
		p.from, p.to = r.cuts.Frame(t)
		r.known = slices.Insert(r.known, low, p)
	}
	if found := &r.known[low]; found.call != r.calls {
		found.call, r.met = r.calls, append(r.met, found.from)
	}
	return r.known[low]
}
