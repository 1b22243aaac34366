package engine

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // so that zones work where the system has none

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/sql"
)

type settings struct {
	zone         *time.Location
	lateness     int64
	reviseMemory int64
	siteTimeout  int64
	rawRows      int
	overload     overload
}

func defaultSettings() settings {
	return settings{zone: time.UTC, lateness: 2 * batch.Second, reviseMemory: 64 << 20, siteTimeout: 10 * batch.Second, rawRows: 100, overload: overload{priority: 1}}
}

// list returns the name, the value and the meaning of each setting.
func (s settings) list() [][]any {
	length := func(micros int64) string {
		return string(format.AppendText(nil, batch.VectorOf(batch.Interval.Type(), batch.Period{Micros: micros}), 0, s.zone))
	}
	return append([][]any{
		{"time_zone", s.zone.String(), "the zone of calendar windows and of times written without one"},
		{"lateness", length(s.lateness), "how long a window on a live source waits for late rows"},
		{"revise_memory", op.Size(s.reviseMemory), "how much of its closed panes a query keeps for revisions"},
		{"site_timeout", length(s.siteTimeout), "how long a global refresh waits for a site"},
		{"max_raw_rows", strconv.Itoa(s.rawRows), "how many of a site's rows may travel as a sample or as groups of one"},
	}, s.overload.list(length)...)
}

// SettingName returns the one name of a setting, however it is written.
func SettingName(name string) string {
	return strings.Replace(strings.ToLower(name), "timezone", "time_zone", 1)
}

// Set changes a setting, as the SET statement does.
func (s *Session) Set(name, value string) (err error) {
	next := s.settings
	switch name = SettingName(name); name {
	case "time_zone":
		if next.zone, err = time.LoadLocation(value); err != nil || value == "" {
			err = fmt.Errorf("%q is not a time zone; use a name such as 'Europe/Paris' or 'UTC'", value)
		}
	case "lateness":
		next.lateness, err = parseDuration(value)
	case "site_timeout":
		next.siteTimeout, err = parseDuration(value)
	case "max_raw_rows":
		if next.rawRows, err = strconv.Atoi(value); err != nil || next.rawRows < 1 {
			err = fmt.Errorf("%q is not a number of rows; use a whole number from 1", value)
		}
	case "revise_memory":
		next.reviseMemory, err = ParseSize(value)
	default:
		var known bool
		if known, err = next.overload.set(name, value, s.config.Memory); known {
			break
		}
		var names []string
		for _, row := range s.settings.list() {
			names = append(names, row[0].(string))
		}
		if near, ok := sql.Nearest(name, names); ok {
			return fmt.Errorf("there is no setting %s; did you mean %s?", name, near)
		}
		return fmt.Errorf("there is no setting %s; the settings are %s", name, strings.Join(names, ", "))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s.settings = next
	return nil
}

// SetAll is Set for several settings, in the order of their names.
func (s *Session) SetAll(settings map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if err := s.Set(name, settings[name]); err != nil {
			return err
		}
	}
	return nil
}

// ParseDuration reads a length of time, such as '8 hours'.
func ParseDuration(text string) (time.Duration, error) {
	micros, err := parseDuration(text)
	return time.Duration(min(micros, math.MaxInt64/1000)) * time.Microsecond, err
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

// Zone returns the session's time zone.
func (s *Session) Zone() *time.Location { return s.settings.zone }

// changedSettings returns the settings that are not the defaults, as Set takes them.
func (s *Session) changedSettings() map[string]string {
	changed, usual := map[string]string{}, defaultSettings().list()
	for i, row := range s.settings.list() {
		if row[1] != usual[i][1] {
			changed[row[0].(string)] = row[1].(string)
		}
	}
	return changed
}
