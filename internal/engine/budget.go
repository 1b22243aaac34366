package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/shed"
	"github.com/riffledb/riffle/internal/sql"
)

// Budget is what a process may use besides memory, and the record of all that its
// queries have given up to stay within their limits. The zero value sets none. Its
// sessions and flows share it, and may use it at once.
type Budget struct {
	// Cores, unless 0, is how many may be kept busy. CPUTime gives the time used so far.
	Cores   float64
	CPUTime func() time.Duration
	// Lifetime, unless 0, is how long the batteries in Power must last. That is laid out as
	// Linux's /sys/class/power_supply is.
	Lifetime time.Duration
	Power    fs.FS
	// Confine, unless nil, is called when the limit on memory comes to be for the whole process.
	Confine func()

	mu        sync.Mutex
	started   time.Time
	reviewed  time.Time
	used      time.Duration // of CPUTime, at the last review
	debt      time.Duration // the rest that is owed to stay within Cores,
	reckoned  time.Time     // as of this time
	counted   time.Duration // and this CPUTime
	rested    time.Duration // the time in debt since the last review
	mines     bool          // some query since then has mining to ease
	processor shed.Processor
	battery   shed.Battery
	allowed   allowance

	changes []adaptation
	table   *plan.Object // of the changes, or nil if there are newer ones
}

// allowance is what a Budget allows the queries that adapt.
type allowance struct {
	cpuRate, batteryRate float64
	level                int // of miners
	flat                 bool
}

func unlimited() allowance { return allowance{cpuRate: 1, batteryRate: 1} }

// budgetFrame is how often the use of the processor and the battery is reviewed.
const budgetFrame = 250 * time.Millisecond

func (b *Budget) limited() bool { return b.Cores > 0 || b.Lifetime > 0 }

// Check reports why work cannot start within the budget.
func (b *Budget) Check() error {
	if b.Lifetime == 0 {
		return nil
	}
	switch charge, draining, found := readCharge(b.Power); {
	case !found:
		return errors.New("there is no battery whose charge can be read; that takes Linux's power_supply class")
	case draining && charge <= shed.Flat:
		return fmt.Errorf("the battery is at %.0f%%, and the least that will do is above %.0f%%", 100*charge, 100*shed.Flat)
	}
	return nil
}

// readCharge returns the mean charge of the system's batteries, as a share of the full one.
func readCharge(power fs.FS) (charge float64, draining, found bool) {
	supplies, _ := fs.ReadDir(power, ".") // none is no battery
	batteries := 0.0
	for _, supply := range supplies {
		text := func(name string) string {
			data, _ := fs.ReadFile(power, path.Join(supply.Name(), name)) // each driver has only some
			return strings.TrimSpace(string(data))
		}
		if text("type") != "Battery" || text("scope") == "Device" {
			continue
		}
		for _, gauge := range [][2]string{{"energy_now", text("energy_full")}, {"charge_now", text("charge_full")}, {"capacity", "100"}} {
			now, err := strconv.ParseFloat(text(gauge[0]), 64)
			if full, _ := strconv.ParseFloat(gauge[1], 64); err == nil && full > 0 {
				charge, batteries, draining = charge+now/full, batteries+1, draining || text("status") == "Discharging"
				break
			}
		}
	}
	return charge / max(batteries, 1), draining, batteries > 0
}

// allow returns what is allowed now. mines says that the caller has mining to ease.
func (b *Budget) allow(mines bool) allowance {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	first := b.started.IsZero()
	if b.mines = b.mines || mines; first {
		b.started, b.allowed = now, unlimited()
		b.processor.Cores, b.battery.Lifetime = b.Cores, b.Lifetime
	} else if now.Sub(b.reviewed) < budgetFrame {
		return b.allowed
	}
	if b.Cores > 0 {
		used := b.CPUTime()
		if working := max(now.Sub(b.reviewed)-b.rested, budgetFrame/100); !first {
			b.allowed.cpuRate = b.processor.Rate((used-b.used).Seconds()/working.Seconds(), b.mines)
		}
		b.used, b.rested, b.allowed.level = used, 0, b.processor.Level
	}
	if b.Lifetime > 0 {
		if charge, draining, found := readCharge(b.Power); found {
			b.allowed.batteryRate, b.allowed.flat = b.battery.Rate(now.Sub(b.started), charge, draining), draining && charge <= shed.Flat
		}
	}
	b.reviewed, b.mines = now, false
	return b.allowed
}

// rest does nothing for as long as it takes for the process to be within its cores again.
func (b *Budget) rest(ctx context.Context) {
	if b.Cores == 0 {
		return
	}
	if owed := b.owed(); owed > 0 && connect.Sleep(ctx, owed) == nil {
		b.owed()
	}
}

// owed brings the debt up to date, and returns it. Time that was left unused counts for up to a frame.
func (b *Budget) owed() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, used := time.Now(), b.CPUTime()
	if !b.reckoned.IsZero() {
		b.rested += min(max(b.debt, 0), now.Sub(b.reckoned))
		b.debt = max(b.debt+time.Duration(float64(used-b.counted)/b.Cores)-now.Sub(b.reckoned), -budgetFrame)
	}
	b.reckoned, b.counted = now, used
	return b.debt
}

// adaptation is one change in what a query gives up.
type adaptation struct {
	at                    int64
	query, cause, setting string
	from, to              float64
}

// keptChanges is how many adaptations are kept, at least.
const keptChanges = 10000

func (b *Budget) record(a adaptation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.changes) == 2*keptChanges {
		b.changes = slices.Delete(b.changes, 0, keptChanges)
	}
	b.changes, b.table = append(b.changes, a), nil
}

const adaptationsTable = "riffle_adaptations"

// Table returns the system table of the changes so far.
func (b *Budget) Table() *plan.Object {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.table != nil {
		return b.table
	}
	text, number := batch.Text.Type(), batch.Float.Type()
	fields := []batch.Field{{Name: "time", Type: batch.Timestamp.Type()}, {Name: "query", Type: text}, {Name: "cause", Type: text},
		{Name: "setting", Type: text}, {Name: "old_value", Type: number}, {Name: "new_value", Type: number}}
	rows := make([][]any, len(b.changes))
	for i, a := range b.changes {
		rows[i] = []any{a.at, a.query, a.cause, a.setting, a.from, a.to}
	}
	b.table = &plan.Object{Create: &sql.Create{Kind: sql.TableObject, Name: sql.Ident{Name: adaptationsTable}}, System: true,
		Source: &connect.Stored{Name: adaptationsTable, Fields: fields, Batches: []*batch.Batch{batch.Of(batch.Types(fields), rows)}}}
	return b.table
}
