package cube

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/window"
)

func tiltOf(t *testing.T, kind Kind, grain window.Length, zone, keep string) *Tilt {
	t.Helper()
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Skip(err)
	}
	tilt, err := NewTilt(kind, window.Grid{Length: grain, Zone: location}, keep)
	if err != nil {
		t.Fatal(err)
	}
	return tilt
}

func minute() window.Length { return window.Length{Units: batch.Minute} }

// starts returns the start of each frame from the one that holds first to the one that holds last.
func starts(t *testing.T, c *Cuts, first, last int64) (all []int64) {
	t.Helper()
	for at, _ := c.Frame(first); at <= last; {
		from, to := c.Frame(at)
		if again, _ := c.Frame(to - 1); from != at || again != at {
			t.Fatalf("the frame at %d is [%d, %d), and its end is in one from %d", at, from, to, again)
		}
		all, at = append(all, at), to
	}
	return all
}

func TestFramesOnlyEverMerge(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, kind := range []Kind{Natural, Logarithmic, Pyramidal} {
		for _, zone := range []string{"UTC", "Asia/Kathmandu", "America/Sao_Paulo", "Pacific/Apia"} {
			for _, grain := range []window.Length{minute(), {Units: 7 * batch.Hour}, {Days: 7, Weeks: true}, {Months: 5}} {
				tilt := tiltOf(t, kind, grain, zone, []string{"", "1", "3"}[r.IntN(3)])
				first := time.Date(1962+r.IntN(2)*48, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
				for clock := first; clock < first+12*year; {
					next := clock + r.Int64N(batch.Minute<<r.IntN(22))
					before := starts(t, tilt.At(clock), first, clock)
					for _, start := range starts(t, tilt.At(next), first, clock)[1:] {
						if !slices.Contains(before, start) {
							t.Fatalf("%s in %s: going from %d to %d cuts a frame at %d", kind, zone, clock, next, start)
						}
					}
					clock = next
				}
			}
		}
	}
}

func TestPyramidalFramesLieBetweenTheSnapshotsKept(t *testing.T) {
	const keep = 3
	tilt := tiltOf(t, Pyramidal, minute(), "UTC", "3")
	orders := map[int][]int64{}
	for now := int64(1); now < 600; now++ {
		order := bits.TrailingZeros64(uint64(now))
		orders[order] = append(orders[order], now*batch.Minute)
		want := []int64{0}
		for _, snapshots := range orders {
			want = append(want, snapshots[max(len(snapshots)-keep, 0):]...)
		}
		slices.Sort(want)
		if got := starts(t, tilt.At(now*batch.Minute), 0, now*batch.Minute); !slices.Equal(got, want) {
			t.Fatalf("at minute %d the frames start at %v, want %v", now, got, want)
		}
	}
}

func TestEachLogarithmicLevelKeepsItsFrames(t *testing.T) {
	tilt := tiltOf(t, Logarithmic, minute(), "UTC", "")
	for clock := 5 * year; clock < 5*year+50*batch.Minute; clock += batch.Minute {
		all, bySize := starts(t, tilt.At(clock), 0, clock), map[int64]int{}
		for i, start := range append(all[1:], tilt.Grain().Next(clock)) {
			bySize[start-all[i]]++
		}
		for size := batch.Minute; size < 30*batch.Day; size *= 2 {
			if n := bySize[size]; n != 8 && n != 9 {
				t.Fatalf("at %d there are %d frames of %d", clock, n, size)
			}
		}
	}
}

func TestNaturalFramesFollowTheCalendar(t *testing.T) {
	tilt := tiltOf(t, Natural, minute(), "America/New_York", "")
	at := func(text string) int64 {
		parsed, err := time.ParseInLocation("2006-01-02 15:04", text, tilt.Grain().Zone)
		if err != nil {
			t.Fatal(err)
		}
		return parsed.UnixMicro()
	}
	cuts := tilt.At(at("2026-04-15 12:30"))
	for _, c := range [][3]string{
		{"2026-04-15 10:00", "2026-04-15 10:00", "2026-04-15 10:01"},
		{"2026-04-15 09:59", "2026-04-15 09:00", "2026-04-15 10:00"},
		{"2026-04-13 00:00", "2026-04-13 00:00", "2026-04-13 01:00"},
		{"2026-03-08 12:00", "2026-03-08 00:00", "2026-03-09 00:00"}, // 23 hours
		{"2026-01-31 23:59", "2026-01-01 00:00", "2026-02-01 00:00"},
		{"2024-02-29 00:00", "2024-02-01 00:00", "2024-03-01 00:00"},
		{"2023-12-31 23:59", "2023-01-01 00:00", "2024-01-01 00:00"},
	} {
		if from, to := cuts.Frame(at(c[0])); from != at(c[1]) || to != at(c[2]) {
			t.Errorf("%s is in %s to %s", c[0], time.UnixMicro(from), time.UnixMicro(to))
		}
	}
}

func TestFramesGrowWithTheLogarithmOfTime(t *testing.T) {
	count := func(kind Kind, years int) int {
		first, clock := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2001+years, 1, 1, 0, 0, 0, 0, time.UTC)
		return len(starts(t, tiltOf(t, kind, minute(), "UTC", "").At(clock.UnixMicro()), first.UnixMicro(), clock.UnixMicro()))
	}
	for years := 3; years < 40; years++ {
		if more := count(Natural, years+1) - count(Natural, years); more != 1 {
			t.Errorf("year %d adds %d natural frames", years+1, more)
		}
		for _, kind := range []Kind{Logarithmic, Pyramidal} {
			if more := count(kind, 16*years) - count(kind, years); more < 3*8 || more > 5*9 {
				t.Errorf("four doublings of %d years add %d %s frames", years, more, kind)
			}
		}
	}
}

func FuzzKeep(f *testing.F) {
	for _, keep := range []string{"", "8", "1000000", "400 days, 10 years", "3 hours 2 month", "-1 days", "days", "19000 years"} {
		f.Add(keep, uint8(0), int64(0))
	}
	f.Fuzz(func(t *testing.T, keep string, kind uint8, clock int64) {
		tilt, err := NewTilt([]Kind{Natural, Logarithmic, Pyramidal}[kind%3], window.Grid{Length: minute(), Zone: time.UTC}, keep)
		if err != nil {
			return
		}
		clock %= 1900 * year
		cuts := tilt.At(clock)
		for _, at := range []int64{clock, clock - batch.Day, clock - 50*year} {
			if from, to := cuts.Frame(at); at < from || at >= to {
				t.Fatalf("%d is not in its frame [%d, %d)", at, from, to)
			}
		}
	})
}
