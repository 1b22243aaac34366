package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
)

// oneShot is a whole file to mine, with its known answer.
type oneShot struct {
	file     string
	minCount int
	want     tally
	target   float64 // lower where most of the time goes to writing text
}

func oneShots() []oneShot {
	return []oneShot{
		{"kosarak-100k", 2000, tally{123, 685243}, 2},
		{"kosarak-100k", 200, tally{14700, 5395928}, 2},
		{"kosarak-100k", 80, tally{29314548, 2440593748}, 1.5},
		{"retail", 5, tally{1506775, 12957044}, 2},
		{"bmspos-175k", 35, tally{4697883, 284524352}, 2},
		{"T10I4D100K", 4, tally{3159067, 28410243}, 2},
		{"accidents-part", 1000, tally{12041693, 16322552400}, 2},
		{"chess", 959, tally{37282962, 42528259202}, 1.5},
		{"webdocs-1k", 100, tally{25035327, 2679426604}, 1.5},
	}
}

const (
	slideFile  = "bmspos-175k"
	windowRows = 100_000
	slideRows  = 20_000
)

// sliding is a support at which to mine the windows of slideFile, with the known answers of the first full ones.
type sliding struct {
	support float64
	want    []tally
	target  float64
}

func slidings() []sliding {
	return []sliding{
		{0.02, []tally{{183, 765727}, {193, 815197}, {263, 1064710}}, 10},
		{0.005, []tally{{1934, 2209927}, {2179, 2447264}, {3343, 3559939}}, 10},
		{0.002, []tally{{10417, 4647083}, {11883, 5226209}, {21126, 8617872}}, 5},
	}
}

// itemsets is the suite for one spelling of the items.
type itemsets struct {
	*bench
	peers    []miner
	spelling string // "numbers" or "words"
}

// itemsetsSuite sets frequent_itemsets against the faster of Borgelt's miners, on whole files and on sliding windows.
func itemsetsSuite(b *bench) error {
	peers, description, err := b.miners()
	if err != nil {
		return err
	}
	b.printf("\nThe peer is the faster, case by case, of %s, on one thread. Both sides write every itemset with its count.\n", description)
	for _, spelling := range []string{"numbers", "words"} {
		s := itemsets{b, peers, spelling}
		s.oneShotTable()
		s.slideTable()
	}
	return nil
}

func (s itemsets) oneShotTable() {
	t := s.table("Whole files at a minimum count, with items as "+s.spelling+". The last column adds each itemset's support to riffle's output.",
		append(comparisonColumns("itemsets"), "riffle with support, ms")...)
	var leads []float64
	for _, c := range oneShots() {
		t.run(fmt.Sprintf("%s %d %s", c.file, c.minCount, s.spelling), func() ([]string, error) {
			entrants, err := s.checkOneShot(c)
			if err != nil {
				return nil, err
			}
			took, err := s.race(each(entrants...)...)
			if err != nil {
				return nil, err
			}
			cells, lead := s.compare(c.want.rows, took[0], took[2:], c.target)
			leads = append(leads, lead)
			return append(cells, ms(took[1].time)), nil
		})
	}
	if len(leads) == len(oneShots()) {
		mean := geometricMean(leads)
		t.row("geometric mean", "", "", "", "", times(mean), s.atLeast(mean, 3))
	}
}

// checkOneShot checks every answer to a case. It returns riffle's command, the same with the support column, and the peers'.
func (s itemsets) checkOneShot(c oneShot) ([]command, error) {
	rows, err := s.baskets(c.file)
	if err != nil {
		return nil, err
	}
	path, err := s.stretch(c.file, rows, 0, len(rows))
	if err != nil {
		return nil, err
	}
	plain := fmt.Sprintf("SELECT frequent_itemsets(items, min_count => %d) FROM %s", c.minCount, literal(path))
	entrants := []command{s.riffle("SELECT itemset, count FROM (" + plain + ")"), s.riffle(plain)}
	if err := expect(entrants[0], c.want); err != nil {
		return nil, err
	}
	for _, peer := range s.peers {
		if err := peer.check(path, c.minCount, c.want); err != nil {
			return nil, err
		}
		entrants = append(entrants, peer.mine(path, c.minCount))
	}
	return entrants, nil
}

func (s itemsets) slideTable() {
	t := s.table(fmt.Sprintf("One slide of `[LAST %d ROWS EVERY %d ROWS]` over %s, repeated for length, with items as %s. "+
		"Riffle's time is that of a long input less that of the first full window, over the further slides, so it includes "+
		"reading the new rows. The peer mines each full window from a file of its own.", windowRows, slideRows, slideFile, s.spelling),
		comparisonColumns("slides")...)
	for _, c := range slidings() {
		t.run(fmt.Sprintf("slide %g %s", c.support, s.spelling), func() ([]string, error) { return s.slide(c) })
	}
}

// slide cycles through the file's whole panes. Its windows thus repeat, and a peer need mine each only once.
func (s itemsets) slide(c sliding) ([]string, error) {
	rows, err := s.baskets(slideFile)
	if err != nil {
		return nil, err
	}
	period := len(rows) / slideRows
	rows = rows[:period*slideRows]
	slides := period * s.scaled(10)
	var ours []command
	for _, length := range []int{windowRows, windowRows + slides*slideRows} {
		path, err := s.stretch(slideFile, rows, 0, length)
		if err != nil {
			return nil, err
		}
		ours = append(ours, s.riffle(fmt.Sprintf("SELECT window_end, itemset, count FROM (SELECT window_end, "+
			"frequent_itemsets(items, support => %g) FROM %s [LAST %d ROWS EVERY %d ROWS])", c.support, literal(path), windowRows, slideRows)))
	}
	found, err := tallies(ours[1], true, true)
	if err != nil {
		return nil, err
	}
	window := func(i int) tally { return found[strconv.Itoa(windowRows+i*slideRows)] }
	for i := range slides + 1 {
		want := window(i % period)
		if i < len(c.want) {
			want = c.want[i]
		}
		if window(i) != want {
			return nil, fmt.Errorf("riffle found %+v in full window %d, and not %+v", window(i), i+1, want)
		}
	}
	theirs := make([][]command, len(s.peers))
	minCount := int(math.Round(c.support * windowRows))
	for i := range period {
		path, err := s.stretch(slideFile, rows, i*slideRows, windowRows)
		if err != nil {
			return nil, err
		}
		for p, peer := range s.peers {
			if err := peer.check(path, minCount, window(i)); err != nil {
				return nil, err
			}
			theirs[p] = append(theirs[p], peer.mine(path, minCount))
		}
	}
	took, err := s.race(append(each(ours...), theirs...)...)
	if err != nil {
		return nil, err
	}
	us, peers := took[1], took[2:]
	if us.time, err = perStep(took[0].time, took[1].time, slides); err != nil {
		return nil, err
	}
	for i := range peers {
		peers[i].time /= time.Duration(period)
	}
	cells, _ := s.compare(int64(slides), us, peers, c.target)
	return cells, nil
}

func comparisonColumns(size string) []string {
	return []string{size, "riffle, ms", "peer, ms", "peer", "ratio", "target", "riffle, MB", "peer, MB", "target"}
}

// compare returns the cells under comparisonColumns, and riffle's lead over the fastest peer.
func (s itemsets) compare(size int64, us usage, peers []usage, target float64) ([]string, float64) {
	best := 0
	for i, u := range peers {
		if u.time < peers[best].time {
			best = i
		}
	}
	them := peers[best]
	lead := ratio(them.time, us.time)
	return []string{fmt.Sprint(size), ms(us.time), ms(them.time), s.peers[best].name, times(lead), s.atLeast(lead, target),
		mb(us.peak), mb(them.peak), s.memoryWithin(us.peak, 2*them.peak+30*megabyte)}, lead
}

// baskets returns the lines of a real data set.
func (s itemsets) baskets(file string) ([]string, error) {
	text, err := s.dataSet("baskets/" + file + ".dat")
	return lines(text), err
}

// stretch returns a file of n of the rows, from first on and round again, in the suite's spelling.
func (s itemsets) stretch(file string, rows []string, first, n int) (string, error) {
	return s.cached(fmt.Sprintf("baskets/%s-%s-%d-%d-of-%d.dat", file, s.spelling, first, n, len(rows)), func(w io.Writer) error {
		out := bufio.NewWriter(w)
		for i := range n {
			row := rows[(first+i)%len(rows)]
			if s.spelling == "words" {
				row = inWords(row)
			}
			_, _ = out.WriteString(row + "\n") // Flush reports the error
		}
		return out.Flush()
	})
}

// inWords gives each number in a row a word of its own: a stem of 3 to 9 letters, and a letter for each digit but the last.
func inWords(row string) string {
	stems := [10]string{"tea", "rye", "milk", "rice", "bread", "apple", "butter", "yoghurt", "lemonade", "chocolate"}
	items := strings.Fields(row)
	for i, item := range items {
		last := len(item) - 1
		items[i] = stems[(item[last]-'0')%10] + strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, item[:last])
	}
	return strings.Join(items, " ")
}
