package db

import (
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// cubeStatus is a row of riffle_cubes.
type cubeStatus struct {
	*cube.Frames
	ViewStatus
	grain     string
	hot, cold int64
	from, to  time.Time
}

func (d *DB) cubeStatuses() (all []cubeStatus) {
	for _, o := range d.all() {
		f, v := o.cube()
		if f == nil {
			continue
		}
		s := cubeStatus{ViewStatus: ViewStatus{Name: o.name(), State: "ended"}, grain: "1 minute"}
		if v != nil {
			s.ViewStatus = v.status()
		}
		if grain := o.option("grain"); grain != nil {
			s.grain = strings.Trim(sql.Format(grain.Value), "'")
		}
		s.Frames, _ = f.now() // the status has the error
		if s.hot, s.cold = s.Bytes(); len(s.List) > 0 {
			from, to := s.Covered()
			s.from, s.to = time.UnixMicro(from), time.UnixMicro(to)
		}
		all = append(all, s)
	}
	return all
}

func (d *DB) cubesTable() *plan.Object {
	return systemTable("riffle_cubes", d.cubeStatuses,
		column("name", func(c cubeStatus) string { return c.Name }),
		column("status", func(c cubeStatus) string { return c.State }),
		column("tilt", func(c cubeStatus) string { return string(c.Tilt.Kind) }),
		column("grain", func(c cubeStatus) string { return c.grain }),
		column("rows", func(c cubeStatus) int64 { return c.Tally.Rows }),
		column("frames", func(c cubeStatus) int64 { return int64(len(c.List)) }),
		column("bytes", func(c cubeStatus) int64 { return c.hot + c.cold }),
		column("memory_bytes", func(c cubeStatus) int64 { return c.hot }),
		column("covers_from", func(c cubeStatus) time.Time { return c.from }),
		column("covers_to", func(c cubeStatus) time.Time { return c.to }),
		column("lag", func(c cubeStatus) time.Duration { return c.Lag }),
		column("rejected", func(c cubeStatus) int64 { return c.Rejected }),
		column("error", func(c cubeStatus) string { return c.Error }))
}

// frameStatus is a row of riffle_frames.
type frameStatus struct {
	cube string
	cube.Frame
	hot, cold int64
}

func (d *DB) framesTable() *plan.Object {
	list := func() (all []frameStatus) {
		for _, c := range d.cubeStatuses() {
			for _, f := range c.List {
				hot, cold := f.Bytes()
				all = append(all, frameStatus{c.Name, f, hot, cold})
			}
		}
		return all
	}
	return systemTable("riffle_frames", list,
		column("cube", func(f frameStatus) string { return f.cube }),
		column("frame_start", func(f frameStatus) time.Time { return time.UnixMicro(f.From) }),
		column("frame_end", func(f frameStatus) time.Time { return time.UnixMicro(f.To) }),
		column("bytes", func(f frameStatus) int64 { return f.hot + f.cold }),
		column("memory_bytes", func(f frameStatus) int64 { return f.hot }))
}
