package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"runtime/pprof"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/pflag"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
)

// State that doubles is for a moment held twice. A run may take that risk, but a server
// must outlive its worst query.
const usualShare, serverShare = 80, 40

// resources are the threads and the memory that the process may use.
type resources struct {
	allowances
	threads int
	memory  string
	profile string
	share   uint64 // the per cent of memory that is the default; 0 for usualShare
	quiet   uint64 // the heap below which there is no collection, if memory is ample; 0 for quietHeap
	budget  int64  // what memory comes to, once applied
}

func (r *resources) declare(flags *pflag.FlagSet) {
	r.declareThreads(flags)
	flags.StringVar(&r.memory, "memory", "", fmt.Sprintf("the most state that may be held, a `size` such as 2GB (default %d%% of memory)", cmp.Or(r.share, usualShare)))
	r.declareAllowances(flags)
	flags.StringVar(&r.profile, "cpuprofile", "", "write a CPU profile to this `file`")
	flags.Lookup("cpuprofile").Hidden = true
}

func (r *resources) startProfile() (stop func() error, err error) {
	if r.profile == "" {
		return func() error { return nil }, nil
	}
	f, err := os.Create(r.profile)
	if err != nil {
		return nil, connect.WriteError(r.profile, err)
	}
	return func() error {
		pprof.StopCPUProfile()
		return f.Close()
	}, pprof.StartCPUProfile(f)
}

func (r *resources) declareThreads(flags *pflag.FlagSet) {
	flags.IntVar(&r.threads, "threads", 0, "use `N` threads (default one for each core)")
}

// apply sets up the runtime to suit.
func (r *resources) apply() (err error) {
	if r.threads < 0 || r.threads > 1024 {
		return mistakef("--threads must be from 1 to 1024, not %d", r.threads)
	}
	runtime.GOMAXPROCS(r.threads) // 0 changes nothing
	if r.budget, err = memoryBudget(r.memory, cmp.Or(r.share, usualShare)); err == nil {
		tuneCollector(r.budget, max(quietHeap, min(r.quiet, uint64(r.budget)/16)))
		err = r.applyAllowances(r.budget)
	}
	return err
}

func sizeFlag(name, value string) (int64, error) {
	size, err := engine.ParseSize(value)
	if err != nil || size == 0 {
		return 0, mistakef("%s takes a size above 0, such as 512MB or 4GB, not %s", name, value)
	}
	return size, nil
}

// memoryBudget returns the bytes that --memory gives, by default a share of what the
// process may have, or 0 if that is not known.
func memoryBudget(flag string, share uint64) (int64, error) {
	if flag != "" {
		return sizeFlag("--memory", flag)
	}
	most, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil && (most == 0 || limit < most) {
		most = limit
	}
	return int64(most / 100 * share), nil
}

const (
	quietHeap   = 16 << 20 // there is no collection below this
	serverHeap  = 64 << 20 // the same for a server, each of whose pushes leaves some garbage
	leastGrowth = 50       // per cent, between collections of a large heap
	leastLimit  = 64 << 20 // a lower soft limit would keep the collector running
	runtimeHeap = 4 << 20  // the runtime's own quiet heap, for each 100 per cent of growth
)

// tuneCollector spares small runs from garbage collection, and keeps large ones near
// their state and within budget, which may be 0. GOGC and GOMEMLIMIT take precedence.
func tuneCollector(budget int64, quiet uint64) {
	if budget == 0 || budget > 2*leastLimit { // they would take much of a small one
		useHugePages()
	}
	if budget > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(budget+budget/8, leastLimit)) // buffers are not counted as state
	}
	if os.Getenv("GOGC") == "" {
		paceCollector(0, quiet)
	}
}

// paceCollector sets the growth that suits a live heap, and does so again after the
// next collection.
func paceCollector(live, quiet uint64) {
	debug.SetGCPercent(heapGrowth(live, quiet))
	runtime.AddCleanup(new(*int), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		paceCollector(sample[0].Value.Uint64(), quiet)
	}, struct{}{})
}

func heapGrowth(live, quiet uint64) int {
	toQuiet := int(100*quiet/max(live, 1<<20)) - 100
	return min(max(toQuiet, leastGrowth), int(100*quiet/runtimeHeap))
}
