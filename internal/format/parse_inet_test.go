package format

import (
	"net/netip"
	"testing"
)

func FuzzPlainIPv4(f *testing.F) {
	for _, s := range []string{"0.0.0.0", "255.255.255.255", "1.2.3.256", "01.2.3.4", "1.2.3", "1.2.3.4.5", "1..3.4", "1.2.3.", "260.1.1.1", "1.2.3.1000"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, err := netip.ParseAddr(s)
		if got, ok := plainIPv4([]byte(s)); ok != (err == nil && want.Is4()) || ok && got != want.As4() {
			t.Fatalf("%q gives %v, %v; netip has %v, %v", s, got, ok, want, err)
		}
	})
}
