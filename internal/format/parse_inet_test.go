package format

import (
	"bytes"
	"fmt"
	"net/netip"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func FuzzPlainIPv4(f *testing.F) {
	for _, s := range []string{"", "0.0.0.0", "255.255.255.255", "1.2.3.256", "01.2.3.4", "1.2.3", "1.2.3.4.5", "1..3.4", "1.2.3.", "260.1.1.1", "1.2.3.1000", "1.2.3.:"} {
		f.Add(s)
	}
	parts := []int{7, 42, 199}
	for i := range 81 {
		f.Add(fmt.Sprintf("%d.%d.%d.%d", parts[i%3], parts[i/3%3], parts[i/9%3], parts[i/27]))
	}
	f.Fuzz(func(t *testing.T, s string) {
		addr, err := netip.ParseAddr(s)
		want, _ := appendParsedInet(nil, []byte(s))
		for _, read := range []func([]byte, []batch.Span, []byte) int{readIPv4s, readIPv4Bytes} {
			got := make([]byte, 8)
			ok := read(got, []batch.Span{batch.SpanOf(16, len(s))}, []byte("1.2.3.4.5.6.7.8."+s)) == 1
			if ok != (err == nil && addr.Is4()) || ok && !bytes.Equal(got[:ipv4Size], want) {
				t.Fatalf("%q gives %v, %v; netip has %v, %v", s, got, ok, addr, err)
			}
		}
	})
}
