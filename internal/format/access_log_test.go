package format

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func TestUsualLinesMatchTheGeneralParser(t *testing.T) {
	const seed, alphabet = `1.2.3.4 - - [01/Jan/1970:01:00:02 +0100] "GET /a?b HTTP/1.1" 200 7 "-" "x y"`, `"\ -,[]?7`
	rng, f := rand.New(rand.NewPCG(5, 6)), usualLog()
	s := NewSchema(Reading{})
	l, _ := s.sniffLines(&Layout{Format: AccessLog}, nil)
	s = s.Learn(l, nil)
	d := s.NewDecoder(l, s.all(), false)
	for range 20_000 {
		line := []byte(seed)
		for range rng.IntN(3) {
			at := rng.IntN(len(line))
			line = slices.Replace(line, at, at+rng.IntN(2), []byte(alphabet[rng.IntN(len(alphabet)):])[:rng.IntN(2)]...)
		}
		want := make([]batch.Span, usualCells)
		if f.parse(&Decoder{data: line}, want, 0, len(line)) != "" {
			want = nil
		}
		if d.split(append(bytes.Clone(line), '\n'), true); !slices.Equal(d.scanner.(*lineScanner).table, want) {
			t.Fatalf("%s:\n got %v\nwant %v", line, d.scanner.(*lineScanner).table, want)
		}
	}
}

func TestAVirtualHostIsNotTheClient(t *testing.T) {
	for start, want := range map[string]string{
		"example.com:80 1.2.3.4 - -": "1.2.3.4", "example.com:443 ::1 - ann": "::1", "::1 - ann lee": "::1", "1.2.3.4:5678 - ann lee": "1.2.3.4:5678",
	} {
		line, cells := []byte(start+` [01/Jan/1970:01:00:02 +0100] "GET / HTTP/1.1" 200 7`), make([]batch.Span, usualCells)
		cause := usualLog().parse(&Decoder{data: line}, cells, 0, len(line))
		if got := line[cells[clientCell].Off():cells[clientCell].End()]; cause != "" || string(got) != want {
			t.Errorf("%s gave the client %q, %s; want %s", line, got, cause, want)
		}
	}
}
