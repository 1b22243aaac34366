package gen

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

func metersKind() Kind {
	return Kind{
		Name: "meters", Format: "csv", Help: "readings of electricity meters, with a daily cycle",
		Params: []Param{perSecond(1), {Name: "meters", Default: 900, Min: 1, Max: 1e9, Whole: true}},
		New:    newMeters,
	}
}

// newMeters makes meters that report in turn, each with the energy used since its last reading.
func newMeters(s Settings) (*Stream, error) {
	meters, clock := int64(s.Values["meters"]), s.clock()
	hours := float64(meters) / float64(clock) / 3600 // between one meter's readings
	cities := wordsOf("Bergen,Bologna,Cork,Ghent,Graz,Leeds,Lyon,Porto")
	places, homes, use := s.noise("city"), s.noise("homes"), s.noise("kwh")
	return timed(s, 0,
		newColumn("meter", batch.Int, func(v *batch.Vector, c *chunk) {
			for i := range v.Ints {
				v.Ints[i] = (c.first+int64(i))%meters + 1
			}
		}),
		newColumn("city", batch.Text, func(v *batch.Vector, c *chunk) {
			v.ShareData(cities.data)
			for i := range v.Spans {
				v.Spans[i] = cities.any(places.at((c.first + int64(i)) % meters))
			}
		}),
		newColumn("kwh", batch.Float, func(v *batch.Vector, c *chunk) {
			for i := range v.Floats {
				row := c.first + int64(i)
				kilowatts := dailyLoad(clock.at(row)) * (0.5 + homes.at(row%meters).unit()) * (1 + use.at(row).bell()/5)
				v.Floats[i] = math.Floor(kilowatts*hours*1e6+0.5) / 1e6
			}
		}),
	), nil
}

// hourlyLoad is an average home's demand in kilowatts at each hour from midnight to midnight.
var hourlyLoad = [25]float64{
	.30, .25, .22, .20, .21, .26, .45, .70, .65, .50, .45, .46,
	.50, .47, .45, .50, .62, .85, 1.05, 1.10, .95, .78, .58, .40, .30,
}

// dailyLoad returns that demand at time t.
func dailyLoad(t int64) float64 {
	hour, past := t%batch.Day/batch.Hour, float64(t%batch.Hour)/float64(batch.Hour)
	return hourlyLoad[hour] + past*(hourlyLoad[hour+1]-hourlyLoad[hour])
}
