package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/shed"
	"github.com/riffledb/riffle/internal/sql"
)

// overload is the settings that say what a query may give up.
type overload struct {
	maxLag   int64 // 0 for no limit
	priority float64
	enhance  shed.Enhance
	adapt    bool
	seed     uint64
}

const (
	leastLag = batch.Second / 100
	// usualLag is the limit for a source that cannot wait, where none is set.
	usualLag = batch.Second / 4
)

func enhanceNames() []string {
	return []string{shed.Off: "off", shed.Guarded: "on", shed.Paper: "paper"}
}

// viewOptions lists the settings that a materialized view may have in its WITH list.
func viewOptions() []string { return []string{"max_lag", "priority", "enhance", "adapt"} }

// list is as for settings. length writes a length of time.
func (o overload) list(length func(int64) string) [][]any {
	maxLag, adapt := "off", "off"
	if o.maxLag > 0 {
		maxLag = length(o.maxLag)
	}
	if o.adapt {
		adapt = "on"
	}
	return [][]any{
		{"max_lag", maxLag, "how far behind a live source a query may fall before it answers from a sample"},
		{"priority", fmt.Sprint(o.priority), "how much a query's error counts when rates are shared out"},
		{"enhance", enhanceNames()[o.enhance], "whether past answers sharpen sampled ones: off, on or paper"},
		{"adapt", adapt, "whether accuracy gives way to --memory, --cpu and --lifetime"},
		{"sample_seed", fmt.Sprint(o.seed), "which of all the possible samples is taken"},
	}
}

// set changes a setting, and reports whether it is one of these. memory is the limit, or 0.
func (o *overload) set(name, value string, memory int64) (known bool, err error) {
	word := strings.ToLower(value)
	if same, ok := map[string]string{"true": "on", "false": "off"}[word]; ok {
		word = same
	}
	switch name {
	case "max_lag":
		if o.maxLag = 0; word == "off" {
			break
		}
		if o.maxLag, err = parseDuration(value); err == nil && o.maxLag < leastLag {
			err = fmt.Errorf("%q is too short to hold; the least is '10 milliseconds', and off sheds nothing", value)
		}
	case "priority":
		if o.priority, err = strconv.ParseFloat(value, 64); err != nil || !(o.priority >= 1e-6 && o.priority <= 1e6) {
			err = fmt.Errorf("%q is not a number from 0.000001 to 1000000; the usual priority is 1", value)
		}
	case "enhance":
		if o.enhance = shed.Enhance(slices.Index(enhanceNames(), word)); !slices.Contains(enhanceNames(), word) {
			err = fmt.Errorf("%q is not off, on or paper", value)
		}
	case "adapt":
		if o.adapt = word == "on"; !o.adapt && word != "off" {
			err = fmt.Errorf("%q is not on or off", value)
		} else if o.adapt && memory > 0 && memory < leastMemory {
			err = fmt.Errorf("a budget of %s is too small for the whole process; the least is --memory %dMB", op.Size(memory), leastMemory>>20)
		}
	case "sample_seed":
		if o.seed, err = strconv.ParseUint(value, 10, 64); err != nil {
			err = fmt.Errorf("%q is not a whole number, 0 or more", value)
		}
	default:
		return false, nil
	}
	return true, err
}

// with returns the settings as some options of a view change them.
func (o overload) with(options []*sql.Option, memory int64) (overload, error) {
	for _, option := range options {
		if !slices.Contains(viewOptions(), option.Name.Name) {
			continue
		}
		if _, err := parseOption(option, func(text string) (int64, error) {
			_, err := o.set(option.Name.Name, text, memory)
			return 0, err
		}); err != nil {
			return o, err
		}
	}
	return o, nil
}

// overloaded gives a query its overload settings.
func (q *query) overloaded(o overload, b *Budget) {
	q.overload = o
	q.settings.Shedding = plan.Shedding{Elastic: o.maxLag > 0 || o.adapt && b.limited(), Priority: o.priority, Enhance: o.enhance, Seed: o.seed}
}
