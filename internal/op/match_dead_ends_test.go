package op

import "testing"

func TestDeadEndsAskBeforeTheyGrow(t *testing.T) {
	const limit = 1 << 20
	d, attempts := deadEnds{width: deadHead + 1}, []attempt{{path: path{era: 1}}}
	refused, added := false, int64(0)
	for ; !refused; added++ {
		d.add(attempts, deadEnd{era: 1}, []int64{added}, func() bool {
			refused = d.bytes() > limit
			return !refused
		})
		if d.bytes() > limit {
			t.Fatalf("%d entries hold %d bytes", added, d.bytes())
		}
	}
	for word := range added {
		if d.has(1, 0, 0, []int64{word}) != (word < added-1) {
			t.Fatalf("entry %d of %d is wrong", word, added)
		}
	}
}
