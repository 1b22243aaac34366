package mine

import "testing"

func TestLongWordsWithOneKey(t *testing.T) {
	s := NewStore()
	a, b := s.intern(longKey, []byte("one long word")), s.intern(longKey, []byte("another one!!"))
	if a == b || s.intern(longKey, []byte("another one!!")) != b {
		t.Errorf("items %d and %d", a, b)
	}
}
