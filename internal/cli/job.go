package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/terminal"
)

// job is one run of a script, as its flags describe it.
type job struct {
	*app
	resources
	target
	format, path string
	settings     []string
	chart        bool
	stats        bool

	stdin       io.Reader // nil unless it is free to hold rows
	usualFormat string    // if neither format nor path gives one; may be empty
	// generating says that Ctrl-C is the usual end, and needs no remark that would
	// spoil the screen of the command that reads the rows.
	generating bool
	// Only files and pipes count their progress in bytes.
	readsBytes, readsGenerator atomic.Bool
}

const (
	finishTime = 2 * time.Second        // from Ctrl-C, to print what is open
	stopTime   = 200 * time.Millisecond // from then, to complete the line being written
)

var errAbandoned = errors.New("interrupted before the result was complete")

func (j *job) outputFlags(flags *pflag.FlagSet, usualFormat string) {
	flags.SortFlags = false
	flags.StringVarP(&j.path, "output", "o", "", "write to this `file`, in the format of its extension")
	flags.StringVar(&j.format, "format", "", "the `name` of a format: "+strings.Join(formats(), ", ")+" (default "+usualFormat+")")
	flags.BoolVar(&j.stats, "stats", false, "print rows, time and memory on standard error")
}

func (j *job) sessionFlags(flags *pflag.FlagSet) {
	j.resources.declare(flags)
	flags.StringArrayVar(&j.settings, "set", nil, "change a setting, as SET does: `name=value`; may be repeated")
}

func (j *job) run(script string) (err error) {
	start := time.Now()
	if j.path == "-" {
		j.path = ""
	}
	name, err := j.chooseFormat()
	if err != nil {
		return err
	}
	session, release, err := j.newSession((name == "table" || name == chartFormat) && j.path == "" && j.stdout.Redraws)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, release()) }()
	stopProfile, err := j.startProfile()
	if err != nil {
		return err
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	signal.Ignore(syscall.SIGPIPE) // a write to a closed pipe is to fail instead
	err = j.execute(session, script, name, signals)
	return j.conclude(cmp.Or(err, stopProfile()), session.Stats(), time.Since(start))
}

// execute runs a script, and shows its progress and its results.
func (j *job) execute(session runner, script, format string, signals <-chan os.Signal) error {
	out, finish, err := j.openOutput(format, script)
	if err != nil {
		return err
	}
	j.screen.Watch(session.Stats)
	err = j.supervise(session, script, out, signals)
	j.screen.Close()
	return finish(err)
}

func (j *job) newSession(watched bool) (session runner, release func() error, err error) {
	if j.server != "" && (j.threads != 0 || j.memory+j.cpu+j.lifetime != "") {
		return nil, nil, mistakef("--threads, --memory, --cpu and --lifetime are the server's own; give them to riffle serve")
	}
	if err := j.apply(); err != nil {
		return nil, nil, err
	}
	session, release, err = j.connect(engine.Config{
		Threads: j.threads, Memory: j.budget, Budget: j.shared, Stdin: j.stdin, Watched: watched,
		Notice: j.notice, Reject: j.reject, Open: j.noteSource,
	})
	if err != nil {
		return nil, nil, err
	}
	if err := j.applySettings(session); err != nil {
		return nil, nil, cmp.Or(err, release())
	}
	return session, release, nil
}

func (j *job) applySettings(session runner) error {
	for _, setting := range j.settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return mistakef("--set takes name=value, not %s", setting)
		}
		if err := session.Set(strings.TrimSpace(name), strings.Trim(value, " '")); err != nil {
			return mistakef("--set: %v", err)
		}
	}
	return nil
}

func (j *job) notice(text string) { j.screen.Say("riffle: note: %s", format.Harmless(text)) }

func (j *job) reject(r connect.Reject) {
	record := strings.TrimSuffix(string(r.Record), "\n")
	if j.stderr.Terminal() {
		record = format.Harmless(record)
	}
	j.screen.Say("riffle: set aside: %s\n%s", format.Harmless(r.Reason.Error()), record)
}

// noteSource learns what is read, and leaves the opening of it to the engine.
func (j *job) noteSource(uri string) connect.Source {
	if strings.HasPrefix(uri, "gen://") {
		j.readsGenerator.Store(true)
	} else {
		j.readsBytes.Store(true)
	}
	if uri != "stdin" || j.stdin == nil {
		return nil
	}
	if in := terminal.Inspect(os.Stdin); in.Piped {
		enlargePipe(os.Stdin)
	} else if in.Terminal() {
		j.screen.Mute() // it would write over what is typed
		j.notice("reading rows from the terminal; Ctrl-D ends them")
	}
	return nil
}

// supervise runs the script. A signal ends its input; a second one, or a slow
// finish, abandons it, even if it is stuck in a read or a write.
func (j *job) supervise(session runner, script string, out engine.Output, signals <-chan os.Signal) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- session.Run(ctx, script, out) }()
	select {
	case err := <-done:
		return err
	case <-signals:
	}
	if session.Interrupt() {
		select {
		case err := <-done:
			return err
		case <-signals:
		case <-time.After(finishTime):
		}
	}
	cancel()
	select {
	case err := <-done:
		if !errors.Is(err, context.Canceled) {
			return err
		}
	case <-time.After(stopTime):
	}
	return errAbandoned
}

func interrupted(err error) bool {
	return errors.Is(err, engine.ErrInterrupted) || errors.Is(err, errAbandoned)
}

// conclude gives the figures of a run that ended with err, and returns how the command ends.
func (j *job) conclude(err error, stats engine.Stats, elapsed time.Duration) error {
	if j.stats && (err == nil || stats.RowsIn > 0) {
		j.screen.Say("%s", j.describe(stats, elapsed))
	}
	if stats.Rejected > 0 {
		j.screen.Say("riffle: %s set aside", terminal.Rows(stats.Rejected))
	}
	switch {
	case interrupted(err) && j.generating:
		return &ending{status: partial}
	case interrupted(err):
		return &ending{partial, err.Error()}
	case err == nil && stats.Rejected > 0:
		return &ending{status: partial}
	}
	return err
}

func (j *job) describe(stats engine.Stats, elapsed time.Duration) string {
	in, rate := terminal.Rows(stats.RowsIn), terminal.Rate(stats.RowsIn, elapsed)+" rows a second"
	if j.readsBytes.Load() && !j.readsGenerator.Load() {
		in += ", " + op.Size(stats.Bytes)
		rate += ", " + op.Size(int64(float64(stats.Bytes)/elapsed.Seconds())) + " a second"
	}
	return fmt.Sprintf("in      %s\nout     %s\ntime    %.3f s\nrate    %s\nstate   %s at peak\nmemory  %s at peak",
		in, terminal.Rows(stats.RowsOut), elapsed.Seconds(), rate, op.Size(stats.PeakState), op.Size(peakMemory()))
}
