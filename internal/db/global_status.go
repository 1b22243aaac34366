package db

import (
	"time"

	"github.com/riffledb/riffle/internal/plan"
)

// SiteStatus is a row of riffle_sites.
type SiteStatus struct {
	Name                   string
	Here, Up, Coordinating bool
	Miners                 int64
	Release                string
	Shares                 string // the names of its shared streams and cubes
	Error                  string
	Load
}

// Load is how a site is doing with the streams that it shares, by themselves or through a cube.
type Load struct {
	Rows, Rejected int64         // as in riffle_streams
	Lag            time.Duration // of its part in the global view that is furthest behind
	StateBytes     int64         // of its blocks
}

// Load returns this site's, but for StateBytes.
func (d *DB) Load() (l Load) {
	for _, s := range bodies[*stream](d.all()) {
		if plan.IsShared(s.create) || d.feedsShared(&s.input) {
			l.Rows, l.Rejected = l.Rows+s.count.Load(), l.Rejected+s.rejected.Load()
		}
	}
	for _, v := range bodies[*view](d.all()) {
		if v.Global != "" {
			l.Lag = max(l.Lag, v.status().Lag)
		}
	}
	return l
}

// RefreshStatus is a row of riffle_refreshes: what one refresh of a global view cost.
type RefreshStatus struct {
	View          string
	End, Made     time.Time
	Revision      int64
	Coordinator   string
	Sites, Rounds int64
	Missing       string
	Rows          int64 // taken in since the refresh before
	// Took is from the first round to the result, of which the coordinator computed for Coordinating.
	Took, Coordinating time.Duration
	// Work and Overhead are sums over the sites and their miners, of computing and of moving bytes.
	Work, Overhead  time.Duration
	Within, Between int64 // bytes
	Error           string
}

func (d *DB) sitesTable() *plan.Object {
	list := func() []SiteStatus {
		if d.sites == nil {
			return nil
		}
		return d.sites.Sites()
	}
	return systemTable("riffle_sites", list,
		column("name", func(s SiteStatus) string { return s.Name }),
		column("here", func(s SiteStatus) bool { return s.Here }),
		column("up", func(s SiteStatus) bool { return s.Up }),
		column("coordinator", func(s SiteStatus) bool { return s.Coordinating }),
		column("miners", func(s SiteStatus) int64 { return s.Miners }),
		column("shares", func(s SiteStatus) string { return s.Shares }),
		column("version", func(s SiteStatus) string { return s.Release }),
		whileUp(column("rows", func(s SiteStatus) int64 { return s.Rows })),
		whileUp(column("state_bytes", func(s SiteStatus) int64 { return s.StateBytes })),
		whileUp(column("lag", func(s SiteStatus) time.Duration { return s.Lag })),
		whileUp(column("rejected", func(s SiteStatus) int64 { return s.Rejected })),
		column("error", func(s SiteStatus) string { return s.Error }))
}

// whileUp makes a column NULL for a site that does not answer.
func whileUp(c systemColumn[SiteStatus]) systemColumn[SiteStatus] {
	return systemColumn[SiteStatus]{c.Field, func(s SiteStatus) any {
		if !s.Up {
			return nil
		}
		return c.value(s)
	}}
}

func (d *DB) refreshesTable() *plan.Object {
	list := func() []RefreshStatus {
		if d.sites == nil {
			return nil
		}
		return d.sites.Refreshes()
	}
	return systemTable("riffle_refreshes", list,
		column("view", func(r RefreshStatus) string { return r.View }),
		column("window_end", func(r RefreshStatus) time.Time { return r.End }),
		column("revision", func(r RefreshStatus) int64 { return r.Revision }),
		column("made_at", func(r RefreshStatus) time.Time { return r.Made }),
		column("coordinator", func(r RefreshStatus) string { return r.Coordinator }),
		column("sites", func(r RefreshStatus) int64 { return r.Sites }),
		column("missing_sites", func(r RefreshStatus) string { return r.Missing }),
		column("rows", func(r RefreshStatus) int64 { return r.Rows }),
		column("rounds", func(r RefreshStatus) int64 { return r.Rounds }),
		column("execution_time", func(r RefreshStatus) time.Duration { return r.Took }),
		column("coordinator_time", func(r RefreshStatus) time.Duration { return r.Coordinating }),
		column("compute_time", func(r RefreshStatus) time.Duration { return r.Work }),
		column("overhead_time", func(r RefreshStatus) time.Duration { return r.Overhead }),
		column("efficiency", func(r RefreshStatus) float64 { return float64(r.Work) / float64(max(r.Work+r.Overhead, 1)) }),
		column("bytes_within", func(r RefreshStatus) int64 { return r.Within }),
		column("bytes_between", func(r RefreshStatus) int64 { return r.Between }),
		column("error", func(r RefreshStatus) string { return r.Error }))
}
