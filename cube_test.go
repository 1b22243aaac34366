package riffle_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/engine"
)

// visit is a row of the cubes under test.
type visit struct {
	at       time.Time
	place    [3]string // region, city and host
	n, actor int
}

// randomVisits returns rows over some years before end, ever denser towards it, and
// dense as well around some midnights, which is where calendars go wrong.
func randomVisits(r *rand.Rand, end time.Time, n int) []visit {
	visits := make([]visit, n)
	for i := range visits {
		at := end.Add(-time.Duration(math.Exp(r.Float64()*math.Log(4*365*86400))) * time.Second)
		if r.IntN(3) == 0 {
			at = time.Date(at.Year(), at.Month(), at.Day(), 0, -r.IntN(90), 0, 0, at.Location()).Add(time.Duration(r.IntN(3)) * time.Hour)
		}
		host := r.IntN(12)
		visits[i] = visit{at, [3]string{fmt.Sprint("r", host%2), fmt.Sprint("c", host%4), fmt.Sprint("h", host)}, r.IntN(1000), int(math.Exp(r.Float64() * 11))}
		if host == 11 {
			visits[i].place[1] = "" // NULL
		}
	}
	if r.IntN(3) > 0 {
		slices.SortFunc(visits, func(a, b visit) int { return a.at.Compare(b.at) })
		for range n / 50 { // late rows, of any age
			i, j := r.IntN(n), r.IntN(n)
			visits[i], visits[j] = visits[j], visits[i]
		}
	}
	return visits
}

// cubeSession returns a function that runs queries on a stream of visits, and returns their rows.
func cubeSession(t *testing.T, config engine.Config, visits []visit) func(string, ...any) [][]string {
	var text strings.Builder
	text.WriteString("ts,region,city,host,n,actor\n")
	for _, v := range visits {
		fmt.Fprintf(&text, "%s,%s,%d,%d\n", v.at.UTC().Format(time.RFC3339), strings.Join(v.place[:], ","), v.n, v.actor)
	}
	path, s := t.TempDir()+"/visits.csv", engine.NewSession(config)
	writeFile(t, path, []byte(text.String()))
	query := func(format string, args ...any) [][]string {
		t.Helper()
		var out strings.Builder
		script := fmt.Sprintf(format, args...)
		if err := s.Run(t.Context(), script, engine.Encode(&out, "csv")); err != nil {
			t.Fatalf("%s: %v", script, err)
		}
		rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		return rows[min(1, len(rows)):]
	}
	query("CREATE STREAM visits FROM '%s'", path)
	return query
}

// covered returns the visits between the bounds that a row of a result starts with.
func covered(t *testing.T, visits []visit, row []string) (within []visit, from, to time.Time) {
	from, fromErr := time.Parse(time.RFC3339, row[0])
	to, toErr := time.Parse(time.RFC3339, row[1])
	if err := cmp.Or(fromErr, toErr); err != nil {
		t.Fatal(err)
	}
	for _, v := range visits {
		if !v.at.Before(from) && v.at.Before(to) {
			within = append(within, v)
		}
	}
	return within, from, to
}

func pickOne[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomZone(t *testing.T, r *rand.Rand) *time.Location {
	zone, err := time.LoadLocation(pickOne(r, "UTC", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe", "America/Sao_Paulo", "Asia/Kathmandu"))
	if err != nil {
		t.Skip(err)
	}
	return zone
}

func TestCubesEqualARescan(t *testing.T) {
	for seed := range uint64(12) {
		if testing.Short() && seed >= 4 {
			break
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkRandomCube(t, rand.New(rand.NewPCG(seed, 8))) })
	}
}

func checkRandomCube(t *testing.T, r *rand.Rand) {
	zone := randomZone(t, r)
	// These are just after changes of the clocks, and at the ends of months and years.
	end := pickOne(r, time.Date(2018, 11, 5, 9, 0, 0, 0, zone), time.Date(2019, 3, 11, 3, 0, 0, 0, zone), time.Date(2020, 3, 1, 0, 20, 0, 0, zone),
		time.Date(2019, 1, 1, 0, 0, 1, 0, zone), time.Date(2018, 10, 8, 2, 0, 0, 0, zone), time.Date(2019, 2, 17, 12, 0, 0, 0, zone))
	visits := randomVisits(r, end, pickOne(r, 300, 2000, 12000))
	query := cubeSession(t, engine.Config{Threads: 1 + r.IntN(3), Memory: pickOne[int64](r, 0, 8<<20)}, visits)
	options := fmt.Sprintf("tilt => '%s', grain => '%s'%s", pickOne(r, "natural", "natural", "logarithmic", "pyramidal"),
		pickOne(r, "1 minute", "1 second", "7 minutes", "1 hour", "1 day", "1 week", "1 month"), pickOne(r, "", "", ", keep => 1", ", keep => 20"))
	t.Log(zone, end, options)
	query(`SET time_zone = '%s'; CREATE CUBE c WITH (%s) AS SELECT count(*), sum(n), min(n), max(n) FILTER (WHERE actor < 50), last(ts)
		FROM visits GROUP BY region, ROLLUP (city, host)`, zone, options)
	if r.IntN(4) == 0 {
		query("SET time_zone = '%s'", randomZone(t, r))
	}
	for range 12 {
		from, to := pickOne(r, visits...).at.Truncate(time.Minute), pickOne(r, visits...).at.Add(time.Second)
		if to.Before(from) {
			from, to = to, from
		} else if to.Equal(from) {
			continue
		}
		fixed := fmt.Sprintf("[FROM '%s' TO '%s']", from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339))
		size := pickOne(r, "90 MINUTES", "5 HOURS", "1 DAY", "7 DAYS", "1 MONTH", "1 YEAR")
		every := pickOne(r, "1 HOUR", "1 DAY", "1 WEEK", "1 MONTH", "1 QUARTER")
		window := pickOne(r, fixed, fixed, "", "[LAST "+size+"]", "[EVERY "+every+"]", "[LAST "+size+" EVERY "+every+"]",
			"[SINCE EACH MONTH EVERY "+every+"]", strings.Replace(fixed, "]", " EVERY "+every+"]", 1))
		key, region := r.IntN(3), pickOne(r, "r0", "r%")
		rows := query(`SELECT window_start, window_end, %s, count(*), sum(n), min(n), max(n) FILTER (WHERE actor < 50), epoch(last(ts))::BIGINT
			FROM c %s WHERE region LIKE '%s' GROUP BY 3`, [...]string{"region", "city", "host"}[key], window, region)
		wanted := slices.DeleteFunc(slices.Clone(visits), func(v visit) bool { return region == "r0" && v.place[0] != region })
		counted := 0
		for len(rows) > 0 {
			within, start, stop := covered(t, wanted, rows[0])
			if window == fixed && (start.After(from) || stop.Before(to)) {
				t.Fatalf("%s covers only %s to %s", window, start, stop)
			}
			var got []string
			for first := rows[0]; len(rows) > 0 && rows[0][1] == first[1]; rows = rows[1:] {
				got = append(got, strings.Join(rows[0][2:], ","))
			}
			if slices.Sort(got); !slices.Equal(got, rescan(within, key)) {
				t.Fatalf("%s from %s to %s:\n got %v\nwant %v", window, start, stop, got, rescan(within, key))
			}
			counted += len(within)
		}
		if (window == "" || strings.HasPrefix(window, "[EVERY")) && counted != len(wanted) {
			t.Fatalf("%s has %d rows of %d", window, counted, len(wanted))
		}
	}
}

// rescan returns the rows that the query of checkRandomCube should give for some visits.
func rescan(visits []visit, key int) (rows []string) {
	groups := map[string][]visit{}
	for _, v := range visits {
		groups[v.place[key]] = append(groups[v.place[key]], v)
	}
	for name, group := range groups {
		sum, least, most, last := 0, math.MaxInt, -1, int64(0)
		for _, v := range group {
			if sum, least, last = sum+v.n, min(least, v.n), max(last, v.at.Unix()); v.actor < 50 {
				most = max(most, v.n)
			}
		}
		rows = append(rows, fmt.Sprintf("%s,%d,%d,%d,%s,%d", name, len(group), sum, least, strings.TrimSuffix(strconv.Itoa(most), "-1"), last))
	}
	slices.Sort(rows)
	return rows
}

func numberIn(t *testing.T, text string) float64 {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

// The states go through merges by age, by cuboid, by late rows and by the query.
func TestSketchesInCubesKeepTheirBounds(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many rows")
	}
	tries, misses := 0, 0
	for seed, tilt := range []string{"natural", "logarithmic", "pyramidal"} {
		r := rand.New(rand.NewPCG(uint64(seed), 9))
		zone := randomZone(t, r)
		visits := randomVisits(r, time.Date(2019, 11, 4, 7, 0, 0, 0, zone), 15000)
		query := cubeSession(t, engine.Config{Memory: 24 << 20}, visits)
		query(`SET time_zone = '%s'; CREATE CUBE c WITH (tilt => '%s', keep => 4) AS SELECT approx_count_distinct(actor, error => 0.1), approx_quantile(actor, 0.5),
			frequent_items(actor, top => 10, error => 0.02), sample(ts, size => 5) FROM visits GROUP BY region, ROLLUP (city, host)`, zone, tilt)
		for _, window := range []string{"", "[LAST 3 HOURS]", "[LAST 40 DAYS]", "[EVERY 1 YEAR]", "[LAST 6 MONTHS EVERY 1 MONTH]"} {
			counts := func(row []string) (byActor map[int]int, actors []int) {
				within, _, _ := covered(t, visits, row)
				byActor = map[int]int{}
				for _, v := range within {
					if v.place[0] == row[2] {
						byActor[v.actor]++
						actors = append(actors, v.actor)
					}
				}
				return byActor, slices.Sorted(slices.Values(actors))
			}
			for _, row := range query(`SELECT window_start, window_end, region, lower_bound(approx_count_distinct(actor)), upper_bound(approx_count_distinct(actor)),
				lower_bound(approx_quantile(actor, 0.99)), upper_bound(approx_quantile(actor, 0.99)), len(sample(ts, size => 5)),
				list_min(sample(ts, size => 5)) >= window_start AND list_max(sample(ts, size => 5)) < window_end FROM c %s GROUP BY region`, window) {
				byActor, actors := counts(row)
				if tries++; float64(len(byActor)) < numberIn(t, row[3]) || float64(len(byActor)) > numberIn(t, row[4]) {
					misses++
				}
				if p99 := float64(actors[(99*len(actors)+99)/100-1]); p99 < numberIn(t, row[5]) || p99 > numberIn(t, row[6]) {
					t.Errorf("%s: the quantile is %v, and not in %v", window, p99, row)
				}
				if row[7] != strconv.Itoa(min(5, len(actors))) || row[8] != "true" {
					t.Errorf("%s: a sample of %d rows gives %v", window, len(actors), row)
				}
			}
			groups := map[[3]string][][]string{}
			for _, row := range query(`SELECT window_start, window_end, region, frequent_items(actor, support => 0.03) FROM c %s GROUP BY region`, window) {
				groups[[3]string(row)] = append(groups[[3]string(row)], row[3:])
			}
			for group, items := range groups {
				byActor, actors := counts(group[:])
				for _, item := range items {
					actor := int(numberIn(t, item[0]))
					if n, lower, upper := float64(byActor[actor]), numberIn(t, item[2]), numberIn(t, item[3]); n < lower || n > upper || upper-lower > 0.02*float64(len(actors)) {
						t.Errorf("%s: %v counts %v of %d", window, item, n, len(actors))
					}
					delete(byActor, actor)
				}
				if most := slices.Max(append(slices.Collect(maps.Values(byActor)), 0)); float64(most) >= 0.03*float64(len(actors)) {
					t.Errorf("%s: an item with %d of %d rows is left out of %v", window, most, len(actors), group)
				}
			}
		}
	}
	if tries < 50 || misses > tries/8 {
		t.Errorf("%d of %d distinct counts are outside their 95%% intervals", misses, tries)
	}
}
