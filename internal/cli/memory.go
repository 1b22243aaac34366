package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/riffledb/riffle/internal/engine"
)

// memoryBudget returns the bytes that --memory gives, by default 80% of what the
// process may have, or 0 if that is not known.
func memoryBudget(flag string) (int64, error) {
	if flag != "" {
		size, err := engine.ParseSize(flag)
		if err != nil || size == 0 {
			return 0, mistakef("--memory takes a size above 0, such as 512MB or 4GB, not %s", flag)
		}
		return size, nil
	}
	most, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil && (most == 0 || limit < most) {
		most = limit
	}
	return int64(most / 5 * 4), nil
}

const (
	quietHeap   = 16 << 20 // there is no collection below this
	leastGrowth = 50       // per cent, between collections of a large heap
	leastLimit  = 64 << 20 // a lower soft limit would keep the collector running
	runtimeHeap = 4 << 20  // the runtime's own quiet heap, for each 100 per cent of growth
)

// tuneCollector spares small runs from garbage collection, and keeps large ones near
// their state and within budget, which may be 0. GOGC and GOMEMLIMIT take precedence.
func tuneCollector(budget int64) {
	useHugePages()
	if budget > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(budget+budget/8, leastLimit)) // buffers are not counted as state
	}
	if os.Getenv("GOGC") == "" {
		paceCollector(0)
	}
}

// paceCollector sets the growth that suits a live heap, and does so again after the
// next collection.
func paceCollector(live uint64) {
	debug.SetGCPercent(heapGrowth(live))
	runtime.AddCleanup(new(*int), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		paceCollector(sample[0].Value.Uint64())
	}, struct{}{})
}

func heapGrowth(live uint64) int {
	toQuiet := int(100*quietHeap/max(live, 1<<20)) - 100
	return min(max(toQuiet, leastGrowth), 100*quietHeap/runtimeHeap)
}
