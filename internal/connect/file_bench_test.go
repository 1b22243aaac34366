package connect

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// writeBids writes lines like those of Nexmark, each made by line from its seven values.
func writeBids(b *testing.B, name, header string, line func(rng *rand.Rand, values []any) string) string {
	rng := rand.New(rand.NewPCG(1, 2))
	text := []byte(header)
	for i := range 200_000 {
		text = append(text, line(rng, []any{1000 + i/15 + rng.IntN(100), 1000 + rng.IntN(i/50+1), 100 << rng.IntN(20),
			[]string{"Google", "Facebook", "Baidu", "Apple", "channel-4821"}[rng.IntN(5)],
			"https://www.example.com/abcd/efg/hijk/item.htm?query=1" + strings.Repeat("&id=12345", rng.IntN(3)),
			time.UnixMicro(1.7e15 + int64(i)*100).UTC().Format("2006-01-02T15:04:05.000Z"), strings.Repeat("x", 54+rng.IntN(28))})...)
	}
	path := filepath.Join(b.TempDir(), name)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}

func benchmarkScan(b *testing.B, path string, columns ...int) {
	source := mustOpen(b, path, nil)
	info, _ := os.Stat(path)
	b.SetBytes(info.Size())
	for b.Loop() {
		scan, _ := source.Scan(b.Context(), columns)
		for r := scan.Reader(); r.Claim() == nil; {
			r.Decode()
			if _, err := r.Settle(); err != nil {
				b.Fatal(err)
			}
		}
		_ = scan.Close()
	}
}

func BenchmarkScanBids(b *testing.B) {
	const header = "auction,bidder,price,channel,url,dateTime,extra\n"
	members := []string{`"auction":%[1]d`, `"bidder":%[2]d`, `"price":%[3]d`, `"channel":"%[4]s"`, `"url":"%[5]s"`, `"dateTime":"%[6]s"`, `"extra":"%[7]s"`}
	object := "{" + strings.Join(members, ",") + "}\n"
	for _, c := range []struct{ name, header, line string }{
		{"plain.jsonl", "", object},
		{"spaced.jsonl", "", strings.NewReplacer(",", ", ", ":", ": ").Replace(object)},
		{"escaped.jsonl", "", strings.Replace(object, `%[7]s`, `\"%[7]s\"\n\u00e9`, 1)},
		{"nested.jsonl", "", strings.Replace(object, `"%[7]s"`, `{"a":[1,2,3],"b":{"c":"%[7]s"}}`, 1)},
		{"shuffled.jsonl", "", ""},
		{"plain.csv", header, "%d,%d,%d,%s,%s,%s,%s\n"},
		{"quoted.csv", header, `%d,%d,%d,"%s","%s","%s","a, ""%s"""` + "\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			path := writeBids(b, c.name, c.header, func(rng *rand.Rand, values []any) string {
				if c.line != "" {
					return fmt.Sprintf(c.line, values...)
				}
				line := fmt.Sprintf("{"+strings.Join(members, ",")+"}\n", values...)
				rng.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
				return line
			})
			benchmarkScan(b, path, 0, 2, 5)
		})
	}
}

func BenchmarkScanBaskets(b *testing.B) {
	benchmarkScan(b, writeBids(b, "baskets.dat", "", func(rng *rand.Rand, _ []any) string {
		items := make([]string, 1+rng.IntN(16))
		for i := range items {
			items[i] = fmt.Sprint(rng.IntN(10 << rng.IntN(12)))
		}
		return strings.Join(items, " ") + "\n"
	}), 0)
}

func BenchmarkOpen(b *testing.B) {
	path := writeBids(b, "bids.csv", "", func(_ *rand.Rand, values []any) string { return fmt.Sprintf("%d,%d,%d,%s,%s,%s,%s\n", values...) })
	for b.Loop() {
		mustOpen(b, path, nil)
	}
}
