package engine

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // so that zones work where the system has none

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

type settings struct {
	zone         *time.Location
	lateness     int64
	reviseMemory int64
}

func defaultSettings() settings {
	return settings{zone: time.UTC, lateness: 2 * batch.Second, reviseMemory: 64 << 20}
}

// Set changes a setting, as the SET statement does.
func (s *Session) Set(name, value string) (err error) {
	next := s.settings
	switch name = strings.ToLower(name); name {
	case "time_zone", "timezone":
		if next.zone, err = time.LoadLocation(value); err != nil || value == "" {
			err = fmt.Errorf("%q is not a time zone; use a name such as 'Europe/Paris' or 'UTC'", value)
		}
	case "lateness":
		next.lateness, err = parseDuration(value)
	case "revise_memory":
		next.reviseMemory, err = ParseSize(value)
	default:
		names := []string{"time_zone", "lateness", "revise_memory"}
		if near, ok := sql.Nearest(name, names); ok {
			return fmt.Errorf("there is no setting %s; did you mean %s?", name, near) //nolint:staticcheck // it is a question
		}
		return fmt.Errorf("there is no setting %s; the settings are %s", name, strings.Join(names, ", "))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s.settings = next
	return nil
}

func parseDuration(text string) (int64, error) {
	v := batch.NewVector(batch.Interval.Type())
	switch {
	case text == "0":
		return 0, nil
	case format.ParseColumn(v, batch.VectorOf(batch.Text.Type(), text), format.Parsing{}) >= 0 || v.Period(0).Length() < 0:
		return 0, fmt.Errorf("%q is not a length of time, such as '5 seconds'", text)
	}
	return v.Period(0).Length(), nil
}

// ParseSize reads a number of bytes, such as 512MB or 1.5 GiB. Every unit is 1024 of the one before.
func ParseSize(text string) (int64, error) {
	digits := strings.TrimRight(strings.ToLower(strings.TrimSpace(text)), "ib")
	shift := 0
	if n := len(digits); n > 0 && strings.Contains("kmgt", digits[n-1:]) {
		digits, shift = digits[:n-1], 10*(1+strings.Index("kmgt", digits[n-1:]))
	}
	x, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if x = math.Ldexp(x, shift); err != nil || !(x >= 0 && x < 1<<62) {
		return 0, fmt.Errorf("%q is not a size, such as 512MB or 4GB", text)
	}
	return int64(x), nil
}
