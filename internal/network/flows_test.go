package network

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func words(values ...uint32) []byte {
	p, _ := binary.Append(nil, binary.BigEndian, values)
	return p
}

func tagged(format uint32, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	body = append(body, make([]byte, -len(body)&3)...)
	return append(words(format, uint32(len(body))), body...)
}

// sflowDatagram has a TCP packet in a VLAN, a vendor's sample, and an expanded sample of UDP over IPv6.
func sflowDatagram(sequence, drops uint32) []byte {
	v4 := slices.Concat(make([]byte, 12), []byte{0x81, 0, 0, 7, 8, 0, 0x45, 8, 0, 0, 0, 0, 0, 0, 64, 6, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2, 0x80, 0, 1, 187}, make([]byte, 9), []byte{0x12})
	v6 := slices.Concat([]byte{0x60, 0, 0, 0, 0, 0, 0, 64}, netip.MustParseAddr("2001:db8::1").AsSlice(), netip.MustParseAddr("2001:db8::2").AsSlice(),
		[]byte{17, 0, 0, 0, 0, 0, 0, 0, 0x80, 1, 0, 53})
	return slices.Concat(words(5, 1, 0xc0000201, 0, sequence, 1000, 3),
		tagged(1, words(1, 3, 512, 0, drops, 3, 4, 1), tagged(1, words(1, 1500, 4, uint32(len(v4))), v4)),
		tagged(4300<<12|1, words(1, 2, 3)),
		tagged(3, words(1, 0, 9, 1024, 0, 0, 0, 9, 1, 258, 1), tagged(1, words(12, 80, 0, uint32(len(v6))), v6)))
}

func TestSFlow(t *testing.T) {
	c := newCollector()
	for _, step := range []struct {
		sequence, drops uint32
		share           float64
	}{{1, 5, 1}, {2, 5, 1}, {4, 5, 2}, {5, 6, 1.5}} {
		flows, err := c.collect(nil, datagram{data: sflowDatagram(step.sequence, step.drops)})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, f := range flows {
			got = append(got, fmt.Sprint(f.exporter, f.src, f.dst, f.numbers[srcPort:srcAS], f.has[outInterface], f.weight/step.share))
		}
		if want := []string{
			"192.0.2.1 10.0.0.1 10.0.0.2 [32768 443 6 1 1500 18 8 3 4] true 512",
			"192.0.2.1 2001:db8::1 2001:db8::2 [32769 53 17 1 80 0 0 9 0] false 1024",
		}; !slices.Equal(got, want) {
			t.Fatalf("datagram %d:\n got %q\nwant %q", step.sequence, got, want)
		}
	}
}

// However datagrams are lost or swapped, the flows that came and those owed add up to those sent.
func TestLossesAddUp(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		type sent struct{ number, size uint32 }
		var l losses
		var datagrams []sent
		next, total, ahead := -uint32(random.IntN(2000)), 0.0, seed%2 == 1 // it wraps
		for i := range 100 {
			d := sent{next, uint32(1 + random.IntN(30))}
			if i < 4 {
				d.size = uint32(i + 1) // which shows how the exporter counts
			}
			if next, total = next+d.size, total+float64(d.size); ahead {
				d.number = next
			}
			if i < 5 || i == 99 || random.IntN(5) > 0 {
				datagrams = append(datagrams, d)
			}
		}
		i := 5 + random.IntN(len(datagrams)-7)
		datagrams[i], datagrams[i+1] = datagrams[i+1], datagrams[i]
		for _, d := range datagrams {
			l.countRecords(d.number, d.size)
			total -= float64(d.size)
		}
		if l.owed != total {
			t.Fatalf("seed %d: %v flows were lost, and %v are owed", seed, total, l.owed)
		}
		owed := l.owed
		if l.countRecords(next-100_000, 1); l.owed != owed {
			t.Fatalf("seed %d: an exporter that started again has lost %v flows", seed, l.owed-owed)
		}
	}
}

// conversations returns two datagrams from an exporter of each protocol.
func conversations() [][2][]byte {
	template, data := words(2<<16|24, 256<<16|4, 8<<16|4, 1<<16|2, 34<<16|2, 152<<16|8), words(256<<16|20, 0x0a000001, 100<<16|10, 1, 2)
	return [][2][]byte{
		{sflowDatagram(1, 0), sflowDatagram(3, 1)},
		{append(words(5<<16|1), make([]byte, 68)...), append(words(5<<16|1, 0, 0, 0, 9), make([]byte, 52)...)},
		{append(words(10<<16|36, 1, 0, 0), data...), slices.Concat(words(10<<16|60, 1, 0, 0), template, data)},
		{slices.Concat(words(9<<16|2, 0, 1, 0, 0, 24), template[4:], data), slices.Concat(words(9<<16, 0, 1, 2, 0, 1<<16|20, 256<<16|4, 4<<16|1, 4<<16|34, 4<<16), data)},
	}
}

func checkCollect(t *testing.T, first, second []byte) {
	c := newCollector()
	flows, _ := c.collect(nil, datagram{data: first})
	flows, _ = c.collect(flows, datagram{data: second})
	for _, f := range flows {
		if f.weight < 1 || math.IsNaN(f.weight) || math.IsInf(f.weight, 0) {
			t.Fatalf("%x and %x give a flow the weight %v", first, second, f.weight)
		}
	}
	for _, column := range flowColumns() {
		v := batch.NewVector(column.Type)
		v.Reset(len(flows))
		column.fill(v, flows)
	}
}

func TestDamagedDatagramsDoNoHarm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		for _, pair := range conversations() {
			for range 1 + random.IntN(4) {
				d := pair[random.IntN(2)]
				d[random.IntN(len(d))] = []byte{0, 1, 255, byte(random.Uint32())}[random.IntN(4)]
			}
			checkCollect(t, pair[0], pair[1][:min(random.IntN(3*len(pair[1])), len(pair[1]))])
		}
	}
}

func FuzzCollect(f *testing.F) {
	for _, pair := range conversations() {
		f.Add(pair[0], pair[1])
	}
	f.Fuzz(checkCollect)
}
