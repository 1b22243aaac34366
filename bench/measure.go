package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"time"
)

// usage is what a program took.
type usage struct {
	time time.Duration
	cpu  time.Duration // of all its threads
	peak int64         // resident bytes
}

// race times each entrant b.runs times, taking them in turn so that a drift in the machine's speed falls on all alike.
// An entrant is a series of commands whose times add up. Output goes to the null device.
func (b *bench) race(entrants ...[]command) ([]usage, error) {
	best := make([]usage, len(entrants))
	for run := range b.runs {
		for i, series := range entrants {
			var total time.Duration
			for _, c := range series {
				u, err := b.measure(c)
				if err != nil {
					return nil, err
				}
				total += u.time
				best[i].peak = max(best[i].peak, u.peak)
			}
			if run == 0 || total < best[i].time {
				best[i].time = total
			}
		}
	}
	return best, nil
}

// each makes every command an entrant of its own.
func each(commands ...command) [][]command {
	entrants := make([][]command, len(commands))
	for i, c := range commands {
		entrants[i] = []command{c}
	}
	return entrants
}

// measure runs c once, by way of bench/launch.
func (b *bench) measure(c command) (usage, error) {
	var report bytes.Buffer
	launcher := exec.Command(b.launcher, c.args...)
	launcher.Stdout = &report
	if err := c.execute(launcher); err != nil {
		return usage{}, err
	}
	var u usage
	_, err := fmt.Fscan(&report, &u.time, &u.cpu, &u.peak)
	return u, err
}

// perStep returns what each of the further steps of a long run took, beyond a short run that does all the rest.
func perStep(short, long time.Duration, steps int) (time.Duration, error) {
	if long <= short {
		return 0, skip("the long run was no slower than the short one; use a larger -scale")
	}
	return (long - short) / time.Duration(steps), nil
}
