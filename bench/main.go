// Command bench checks riffle's answers against its peers', times both, and prints the ratios as Markdown.
//
//	go run ./bench [flags] [suite...]
//
// A wrong answer or a failed program makes the exit status 1. A missed target is only reported, since times depend on
// the machine. A suite or case whose peer or data is missing is skipped with the reason.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// A suite prints one or more tables. It returns an error only if it cannot go on; a case's error goes in its row.
type suite struct {
	name string
	run  func(*bench) error
}

func suites() []suite {
	return []suite{
		{"itemsets", itemsetsSuite},
		{"patterns", patternsSuite},
		{"files", filesSuite},
		{"formats", formatsSuite},
		{"scaling", scalingSuite},
		{"nexmark", nexmarkSuite},
		{"road", roadSuite},
		{"sketches", sketchesSuite},
		{"cubes", cubesSuite},
		{"sampling", samplingSuite},
		{"overload", overloadSuite},
		{"learners", learnersSuite},
		{"analysis", analysisSuite},
		{"server", serverSuite},
		{"sites", sitesSuite},
		{"library", librarySuite},
		{"sweep", sweepSuite},
	}
}

// bench holds the settings of a run and its tally of outcomes. Paths are absolute.
type bench struct {
	binary   string // riffle
	launcher string
	data     string // the real data sets, or ""
	dir      string // scratch, where made inputs are kept between runs
	python   string
	flink    string
	moa      string
	river    string
	scale    float64
	runs     int
	threads  int
	only     *regexp.Regexp
	byCPU    bool

	out                 io.Writer
	met, missed, failed int
}

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	b := &bench{out: out}
	chosen, err := b.configure(args)
	if err != nil {
		return err
	}
	version, err := b.prepare()
	if err != nil {
		return err
	}
	b.printf("Machine: %s, %d logical cores, %s/%s. %s.\n", cpuid.CPU.BrandName, runtime.NumCPU(),
		runtime.GOOS, runtime.GOARCH, version)
	b.printf("Whole processes on %d threads at scale %g, interleaved: the best time and the highest peak memory of %d runs.\n",
		b.threads, b.scale, b.runs)
	for _, s := range chosen {
		b.printf("\n## %s\n", s.name)
		if err := s.run(b); err != nil {
			b.printf("\n%s\n", b.outcome(s.name, err))
		}
	}
	b.printf("\nTargets: %d met, %d missed.\n", b.met, b.missed)
	if b.failed > 0 {
		return fmt.Errorf("%d failed", b.failed)
	}
	return nil
}

// configure reads the flags and returns the suites named, or all of them. Flags may follow the names.
func (b *bench) configure(args []string) ([]suite, error) {
	all := suites()
	var names []string
	for _, s := range all {
		names = append(names, s.name)
	}
	flags := flag.NewFlagSet("go run ./bench [flags] ["+strings.Join(names, "|")+"]...", flag.ContinueOnError)
	flags.StringVar(&b.binary, "riffle", "", "the riffle to measure (default: build this checkout)")
	flags.StringVar(&b.data, "data", os.Getenv("RIFFLE_DATA"), "the folder of real data sets, or set RIFFLE_DATA")
	flags.StringVar(&b.dir, "dir", filepath.Join(os.TempDir(), "riffle-bench"), "a scratch folder, where generated inputs are kept")
	flags.StringVar(&b.python, "python", "python3", "a Python that has mlxtend, and pyfim if neither eclat nor fpgrowth is on PATH")
	flags.StringVar(&b.flink, "flink", os.Getenv("FLINK_HOME"), "Flink's home, or a conda prefix with apache-flink, or set FLINK_HOME")
	flags.StringVar(&b.moa, "moa", "", "the class path of MOA")
	flags.StringVar(&b.river, "river", "", "a Python that has River, scikit-learn and numpy (default: that of -python)")
	flags.Float64Var(&b.scale, "scale", 1, "multiplies the length of generated inputs; the targets are meant for 1")
	flags.IntVar(&b.runs, "runs", 5, "timed runs of each program")
	flags.IntVar(&b.threads, "threads", 2, "threads for each engine")
	flags.BoolVar(&b.byCPU, "cpu", false, "have the sweep go by processor time, which a busy machine disturbs less")
	only := flags.String("only", "", "run only the cases whose names match this regular expression")

	var chosen []suite
	for ; ; args = flags.Args()[1:] {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		if flags.NArg() == 0 {
			break
		}
		i := slices.Index(names, flags.Arg(0))
		if i < 0 {
			return nil, fmt.Errorf("there is no suite %q; choose from %s", flags.Arg(0), strings.Join(names, ", "))
		}
		chosen = append(chosen, all[i])
	}
	if !(b.scale > 0) || b.runs < 1 || b.threads < 1 {
		return nil, errors.New("-scale, -runs and -threads must be above 0")
	}
	var err error
	if b.only, err = regexp.Compile(*only); err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	for _, path := range []*string{&b.binary, &b.data, &b.dir, &b.flink} {
		if *path != "" {
			if *path, err = filepath.Abs(*path); err != nil {
				return nil, err
			}
		}
	}
	if chosen == nil {
		chosen = all
	}
	return chosen, nil
}

// prepare makes the scratch folder, builds the launcher and riffle unless they are there, and returns the version.
func (b *bench) prepare() (string, error) {
	if err := os.MkdirAll(b.dir, 0o755); err != nil {
		return "", err
	}
	b.launcher = filepath.Join(b.dir, "launch")
	if _, err := os.Stat(b.launcher); err != nil {
		if err := build("bench/launch", b.launcher); err != nil {
			return "", err
		}
	}
	if b.binary == "" {
		b.binary = filepath.Join(b.dir, "riffle")
		if err := build("cmd/riffle", b.binary); err != nil {
			return "", err
		}
	}
	return program(b.binary, "--version").text()
}

// build compiles one of the module's programs.
func build(pkg, path string) error {
	cmd := exec.Command("go", "build", "-o", path, "github.com/riffledb/riffle/"+pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return nil
}

// riffle returns the command that runs a query and prints CSV.
func (b *bench) riffle(query string, flags ...string) command {
	return program(b.binary, slices.Concat([]string{"run", "--threads", strconv.Itoa(b.threads)}, flags, []string{"--", query})...)
}

// scaled returns n times the scale, and at least 1.
func (b *bench) scaled(n int) int {
	return max(1, int(float64(n)*b.scale))
}
