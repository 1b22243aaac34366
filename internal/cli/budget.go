package cli

import (
	"cmp"
	"os"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/riffledb/riffle/internal/engine"
)

// allowances are the flags that limit what is not memory.
type allowances struct {
	cpu, lifetime string
	shared        *engine.Budget // what they come to, once applied
}

func (a *allowances) declareAllowances(flags *pflag.FlagSet) {
	flags.StringVar(&a.cpu, "cpu", "", "keep at most this `share` of one core busy, such as 0.25 or 150%")
	flags.StringVar(&a.lifetime, "lifetime", "", "with adapt = on, make the battery last for this `time`, such as '8 hours'")
}

const (
	leastCores = 0.01
	// programMemory is what the process has besides what the runtime counts: mostly its code.
	programMemory = 31 << 20
)

func (a *allowances) applyAllowances(memory int64) (err error) {
	a.shared = &engine.Budget{CPUTime: cpuTime, Power: os.DirFS(cmp.Or(os.Getenv("RIFFLE_POWER_SUPPLY"), "/sys/class/power_supply"))}
	if os.Getenv("GOMEMLIMIT") == "" {
		a.shared.Confine = func() { debug.SetMemoryLimit(memory - programMemory) }
	}
	if a.cpu != "" {
		number, percent := strings.CutSuffix(a.cpu, "%")
		if a.shared.Cores, err = strconv.ParseFloat(number, 64); percent {
			a.shared.Cores /= 100
		}
		if err != nil || !(a.shared.Cores >= leastCores && a.shared.Cores <= 1024) {
			return mistakef("--cpu takes a number of cores, such as 0.25 or 150%%, not %s; the least is %g", a.cpu, leastCores)
		}
	}
	if a.lifetime != "" {
		if a.shared.Lifetime, err = engine.ParseDuration(a.lifetime); err != nil || a.shared.Lifetime == 0 {
			return mistakef("--lifetime takes a length of time above 0, such as '8 hours', not %s", a.lifetime)
		}
	}
	if err := a.shared.Check(); err != nil {
		return mistakef("--lifetime: %v", err)
	}
	return nil
}
