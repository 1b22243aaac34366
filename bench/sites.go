package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/servetest"
)

// The experiment of Cesario, Mastroianni and Talia: a window of five blocks, one every 15 s, at a support of 2%.
const (
	blockPeriod  = 15 * time.Second
	windowBlocks = 5
	timedSlides  = 10
	clicksStream = "CREATE STREAM clicks (ts TIMESTAMP, site TEXT, items %s[]) WITH (lateness => 0, shared => %t);"
	hotView      = "CREATE MATERIALIZED VIEW hot AS SELECT window_end, %s frequent_itemsets(items, support => 0.02) FROM %s clicks [LAST 75 SECONDS EVERY 15 SECONDS] %s"
)

// An experiment is some sites that each take a block of baskets for every slide.
type experiment struct {
	sites, miners, block int // miners are for each site
	perSite              bool
	item                 string // the type
	baskets              [][]byte
}

// A siteOutcome is the medians over the timed slides.
type siteOutcome struct {
	global, single        time.Duration
	raw, wire, idle, sets int64    // idle is the bytes on the wire in a period with no rows
	measures              []string // from riffle_refreshes
}

func sitesSuite(b *bench) error {
	if err := os.Setenv("RIFFLE_CLUSTER_TOKEN", "bench"); err != nil {
		return err
	}
	kosarak := func(e experiment) (siteOutcome, error) {
		text, err := b.dataSet("baskets/kosarak-100k.dat")
		if err != nil {
			return siteOutcome{}, err
		}
		e.item, e.baskets = "BIGINT", bytes.Split(bytes.TrimSpace(text), []byte("\n"))
		return b.slides(e)
	}
	webdocs := func(e experiment) (siteOutcome, error) {
		text, err := b.riffle("SELECT array_to_string(items, ' ') FROM read('gen://baskets', rows => 50000, length => 60, items => 1000000)").text()
		if err != nil {
			return siteOutcome{}, err
		}
		e.item, e.baskets = "TEXT", bytes.Split([]byte(text), []byte("\n"))[1:]
		return b.slides(e)
	}
	t := b.table("A slide at three sites and in one server that has all the rows, from the first push to the result at a subscriber.",
		"itemsets", "sites ms", "one ms", "target", "raw KB", "wire KB", "idle KB", "share", "target", "efficiency")
	for _, c := range []struct {
		data string
		run  func(experiment) (siteOutcome, error)
		experiment
	}{
		{"kosarak", kosarak, experiment{block: 20_000}}, {"kosarak", kosarak, experiment{block: 30_000}}, {"kosarak", kosarak, experiment{block: 40_000}},
		{"kosarak, also by site,", kosarak, experiment{block: 30_000, perSite: true}}, {"kosarak, two miners a site,", kosarak, experiment{block: 30_000, miners: 2}},
		{"webdocs-shaped", webdocs, experiment{block: 1000}}, {"webdocs-shaped", webdocs, experiment{block: 3000}}, {"webdocs-shaped", webdocs, experiment{block: 6000}},
	} {
		t.run(fmt.Sprint(c.data, " ", c.block), func() ([]string, error) {
			c.sites, c.block = 3, b.scaled(c.block)
			o, err := c.run(c.experiment)
			if err != nil {
				return nil, err
			}
			limit, share := 2*o.single+50*time.Millisecond, float64(o.wire+o.idle)/float64(o.raw)
			return []string{fmt.Sprint(o.sets), ms(o.global), ms(o.single), b.verdict("at most "+ms(limit), o.global <= limit),
				kb(o.raw), kb(o.wire), kb(o.idle), fmt.Sprintf("%.2f%%", 100*share), b.verdict("under 2%", share < 0.02), o.measures[0]}, nil
		})
	}
	t = b.table("The coordinator's part in a slide, with 10,000 kosarak rows a block at each site.", "rounds", "execution ms", "coordinator ms", "KB between sites", "wire KB", "idle KB")
	for _, n := range []int{3, 10, 30} {
		t.run(fmt.Sprint(n, " sites"), func() ([]string, error) {
			o, err := kosarak(experiment{sites: n, block: b.scaled(10_000)})
			if err != nil {
				return nil, err
			}
			return append(o.measures[1:], kb(o.wire), kb(o.idle)), nil
		})
	}
	t = b.table("From kill -9 of the coordinator, which is one of the hub's three replicas, to a refresh by the next.", "least ms", "most ms", "target")
	t.run("failover", func() ([]string, error) {
		took, err := b.failovers(min(b.runs, 3))
		if err != nil {
			return nil, err
		}
		return []string{ms(slices.Min(took)), ms(slices.Max(took)), b.verdict("under 5 s", slices.Max(took) < 5*time.Second)}, nil
	})
	return nil
}

func kb(bytes int64) string { return fmt.Sprintf("%.1f", float64(bytes)/1000) }

func middle[T cmp.Ordered](all []T) T { return slices.Sorted(slices.Values(all))[len(all)/2] }

// A fleet is the processes of one case, in one folder.
type fleet struct {
	*bench
	dir  string
	ends []func()
}

func (b *bench) withFleet(work func(*fleet) error) error {
	dir, err := os.MkdirTemp(b.dir, "sites")
	if err != nil {
		return err
	}
	f := &fleet{bench: b, dir: dir}
	err = work(f)
	for _, end := range slices.Backward(f.ends) {
		end()
	}
	return cmp.Or(err, os.RemoveAll(dir))
}

func (f *fleet) start(name string, flags ...string) (*servetest.Server, error) {
	s, err := servetest.Start(f.binary, filepath.Join(f.dir, name), append(flags, "--threads", strconv.Itoa(f.threads))...)
	if err == nil {
		f.ends = append(f.ends, s.Kill)
	}
	return s, err
}

// freeAddresses returns ports of loopback that nothing listens on.
func freeAddresses(n int) (addresses []string, err error) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close() //nolint:errcheck // it was never used
		addresses = append(addresses, l.Addr().String())
	}
	return addresses, nil
}

// A byteTally counts the bytes that are written to it.
type byteTally struct{ atomic.Int64 }

func (t *byteTally) Write(p []byte) (int, error) {
	t.Add(int64(len(p)))
	return len(p), nil
}

// tap returns the URL of a proxy that counts all that passes to and from an address.
func (f *fleet) tap(to string, passed *byteTally) (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	f.ends = append(f.ends, func() { _ = l.Close() })
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			far, err := net.Dial("tcp", to)
			if err != nil {
				_ = near.Close()
				continue
			}
			for _, pair := range [][2]net.Conn{{near, far}, {far, near}} {
				go func() {
					_, _ = io.Copy(io.MultiWriter(passed, pair[0]), pair[1])
					_ = pair[0].Close()
				}()
			}
		}
	}()
	return "nats://" + l.Addr().String(), nil
}

// awaitRows waits until a query gives some rows.
func awaitRows(s *servetest.Server, query, want string) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		got, err := s.Query(query)
		if _, rows, _ := strings.Cut(strings.TrimSpace(got), "\n"); err == nil && rows == want {
			return nil
		} else if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("%s gives %q, not %q", query, rows, want), err)
		}
	}
}

// startSites starts the sites of an experiment and their miners. The first is the hub.
func (f *fleet) startSites(e experiment, passed *byteTally) (sites []*servetest.Server, err error) {
	hub, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	tapped, err := f.tap(hub[0], passed)
	for i := 0; i < e.sites && err == nil; i++ {
		name, flags := fmt.Sprint("s", i), []string{"--join", tapped}
		if i == 0 {
			flags = []string{"--cluster", hub[0]}
		}
		var s *servetest.Server
		if s, err = f.start(name, append(flags, "--site", name)...); err != nil {
			break
		}
		sites = append(sites, s)
		_, err = s.Query(fmt.Sprintf(clicksStream, e.item, true))
		for range e.miners {
			miner := exec.Command(f.binary, "miner", "--site", name, "--join", "nats://"+hub[0], "--threads", "1")
			if err = cmp.Or(err, miner.Start()); miner.Process != nil {
				f.ends = append(f.ends, func() { _, _ = miner.Process.Kill(), miner.Wait() })
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return sites, awaitRows(sites[0], "SELECT sum(miners) FROM riffle_sites", strconv.Itoa(e.sites*e.miners))
}

// pushes returns, for each site, a block as CSV and the row that ends its period, and the bytes of the baskets alone.
func (e experiment) pushes(slide int) (blocks, closers [][]byte, raw int64) {
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(slide) * blockPeriod)
	open, between, shut := `"[`, ",", "]\"\n"
	if e.item == "TEXT" {
		open, between, shut = `"[""`, `"",""`, "\"\"]\"\n"
	}
	for site := range e.sites {
		var block []byte
		lead := fmt.Sprintf("%s,s%d,%s", start.Format(time.RFC3339), site, open)
		for i := range e.block {
			basket := bytes.TrimSpace(e.baskets[((slide*e.sites+site)*e.block+i)%len(e.baskets)])
			block, raw = append(append(append(block, lead...), bytes.ReplaceAll(basket, []byte(" "), []byte(between))...), shut...), raw+int64(len(basket)+1)
		}
		blocks, closers = append(blocks, block), append(closers, fmt.Appendf(nil, "%s,s%d,\n", start.Add(blockPeriod).Format(time.RFC3339), site))
	}
	return blocks, closers, raw
}

// A watched is some servers that take the sites' pushes, and a subscription to the last one's view.
type watched struct {
	servers []*servetest.Server
	events  *bufio.Scanner
}

func (f *fleet) watch(view string, servers ...*servetest.Server) (*watched, error) {
	last := servers[len(servers)-1]
	if _, err := last.Query(view); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	f.ends = append(f.ends, cancel)
	events, err := last.Open(ctx, http.MethodGet, "/v1/views/hot/events", nil)
	return &watched{servers, bufio.NewScanner(events)}, err
}

// slide pushes the blocks side by side and then the rows that close them, and returns the refresh.
func (w *watched) slide(blocks, closers [][]byte) (rows []string, took time.Duration, err error) {
	began := time.Now()
	for _, pieces := range [][][]byte{blocks, closers} {
		err = cmp.Or(err, delivery{pieces: pieces}.send(len(pieces), func(_, i int) error {
			return w.servers[i%len(w.servers)].Push("clicks?format=csv&header=false", pieces[i], "")
		}))
	}
	for err == nil && w.events.Scan() {
		if line := w.events.Text(); strings.HasPrefix(line, `data: {"window_end"`) && strings.Contains(line, `"itemset"`) {
			rows = append(rows, line)
		} else if line == "event: refresh" && len(rows) > 0 {
			took = time.Since(began)
			slices.Sort(rows)
			return rows, took, nil
		}
	}
	return nil, 0, cmp.Or(err, w.events.Err(), errors.New("the subscription ended early"))
}

// slides runs an experiment on its sites and on one server, a slide of each in turn, and checks that they agree.
func (b *bench) slides(e experiment) (o siteOutcome, err error) {
	err = b.withFleet(func(f *fleet) error {
		var passed byteTally
		sites, err := f.startSites(e, &passed)
		one, failure := f.start("one")
		if err = cmp.Or(err, failure); err != nil {
			return err
		}
		key, grouping := "", ""
		if e.perSite {
			key, grouping = "site,", "GROUP BY ROLLUP (site)"
		}
		global, err := f.watch(fmt.Sprintf(hotView, key, "GLOBAL", grouping), sites...)
		single, failure := f.watch(fmt.Sprintf(clicksStream, e.item, false)+fmt.Sprintf(hotView, key, "", grouping), one)
		if err = cmp.Or(err, failure); err != nil {
			return err
		}
		var globals, singles []time.Duration
		var wires []int64
		for slide := range windowBlocks + timedSlides {
			blocks, closers, raw := e.pushes(slide)
			want, alone, err := single.slide(blocks, closers)
			before := passed.Load()
			got, together, failure := global.slide(blocks, closers)
			if err = cmp.Or(err, failure); err == nil && !slices.Equal(got, want) {
				err = fmt.Errorf("slide %d has %d rows, which differ from the %d of one server", slide, len(got), len(want))
			}
			if err != nil {
				return err
			}
			time.Sleep(20 * time.Millisecond) // for the other sites to read the result
			if slide >= windowBlocks {
				globals, singles, wires = append(globals, together), append(singles, alone), append(wires, passed.Load()-before)
				o.raw, o.sets = raw, int64(len(got))
			}
		}
		const rest = 3 * time.Second
		time.Sleep(time.Second) // for the sites to say that they are idle
		before := passed.Load()
		time.Sleep(rest)
		o.global, o.single, o.wire, o.idle = middle(globals), middle(singles), middle(wires), (passed.Load()-before)*int64(blockPeriod/rest)
		measures, err := sites[0].Query(fmt.Sprintf(`SELECT round(median(efficiency), 2), max(rounds), round(1000 * median(epoch(execution_time)), 1),
			round(1000 * median(epoch(coordinator_time)), 2), round(median(bytes_between) / 1000, 1)
			FROM (FROM riffle_refreshes ORDER BY window_end LIMIT %d OFFSET %d)`, timedSlides, windowBlocks))
		o.measures = strings.Split(strings.TrimSpace(measures[strings.LastIndexByte(strings.TrimSpace(measures), '\n')+1:]), ",")
		return err
	})
	return o, err
}

// failovers kills the coordinator of a replicated hub some times, and starts it again after each.
func (b *bench) failovers(n int) (took []time.Duration, err error) {
	err = b.withFleet(func(f *fleet) error {
		addresses, err := freeAddresses(6)
		if err != nil {
			return err
		}
		sites := make([]*servetest.Server, 3)
		start := func(_, i int) (err error) {
			routes := slices.Concat(addresses[3+i:], addresses[3:3+i])
			sites[i], err = servetest.Start(f.binary, filepath.Join(f.dir, strconv.Itoa(i)), "--site", strconv.Itoa(i), "--cluster", addresses[i], "--replicas", strings.Join(routes, ","))
			return err
		}
		f.ends = append(f.ends, func() {
			for _, s := range slices.DeleteFunc(sites, func(s *servetest.Server) bool { return s == nil }) {
				s.Kill()
			}
		})
		if err := (delivery{pieces: make([][]byte, 3)}).send(3, start); err != nil {
			return err
		}
		for _, s := range sites {
			err = cmp.Or(err, awaitRows(s, "SELECT count(*) FROM riffle_sites WHERE up", "3"))
			_, failure := s.Query("CREATE STREAM s (n BIGINT) WITH (shared => true); INSERT INTO s VALUES (1)")
			err = cmp.Or(err, failure)
		}
		_, failure := sites[0].Query("CREATE MATERIALIZED VIEW v WITH (site_timeout => 0) AS SELECT sum(n) FROM GLOBAL s")
		for err = cmp.Or(err, failure); err == nil && len(took) < n; {
			err = awaitRows(sites[0], "FROM v", "3")
			time.Sleep(3 * time.Second) // for the replica that has returned to catch up
			name, failure := sites[0].Query("SELECT name FROM riffle_sites WHERE coordinator")
			lost, unknown := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(name, "name")))
			if err = cmp.Or(err, failure, unknown); err == nil {
				began := time.Now()
				sites[lost].Kill()
				err = awaitRows(sites[(lost+1)%3], "FROM v", "2")
				took, err = append(took, time.Since(began)), cmp.Or(err, start(0, lost), awaitRows(sites[lost], "FROM v", "3"))
			}
		}
		return err
	})
	return took, err
}
