package learn

import "math"

// adapt is step for the subtree at a place in a Hoeffding adaptive tree (Bifet and Gavaldà).
// Each test on the row's way hears whether the answer was wrong. Where mistakes have risen a
// rival starts to grow, and it takes the place once it is surely the better.
func (t *tree) adapt(d *desk, top **node, e *example, weight float64, b ballot) (label int32) {
	base, at := len(d.path), top
	for ; (*at).leaf == nil; at = &(*at).branches[(*at).branch(e)] {
		d.path = append(d.path, at)
	}
	if at == top && top != &t.root { // a rival is judged from its first row
		d.path = append(d.path, at)
	}
	label = t.visit(d, *at, e, weight, b)
	for i := base; i < len(d.path) && weight > 0; i++ {
		if t.watch(d, d.path[i], e, weight, mistake(label, e)) {
			break
		}
	}
	d.path = d.path[:base]
	return label
}

func mistake(label int32, e *example) float64 {
	if label != e.label {
		return 1
	}
	return 0
}

// watch tells a node how a row went, and reports whether its rival has replaced it.
func (t *tree) watch(d *desk, at **node, e *example, weight, wrong float64) (replaced bool) {
	n := *at
	if n.errors == nil {
		n.errors, t.bytes = NewADWIN(0.002), t.bytes+monitorBytes
	}
	if n.errors.Add(wrong) > 0 && n.leaf == nil && n.rival == nil && !t.full {
		n.rival = t.sprout(nil)
	}
	if n.rival == nil {
		return false
	}
	t.adapt(d, &n.rival, e, weight, ballot{})
	const enough = 300
	old, young := n.errors, n.rival.errors
	if old.unchecked != 0 || young == nil || old.width < enough || young.width < enough {
		return false
	}
	rate := old.mean()
	bound := math.Sqrt(2 * math.Log(2/0.05) * rate * (1 - rate) * (1/old.width + 1/young.width))
	switch lead := rate - young.mean(); {
	case lead > bound:
		*at, n.rival = n.rival, nil
		t.bytes -= n.bytes()
		return true
	case -lead > bound:
		t.bytes -= n.rival.bytes()
		n.rival = nil
	}
	return false
}
