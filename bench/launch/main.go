// Command launch runs a program for the benchmarks, and prints its time, its processor time and its peak memory.
//
// Linux starts a child's peak at its parent's, so the parent must be small: the few MB of this program are the
// least that can be reported. It also holds the clock, which keeps its own start out of the time.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/riffledb/riffle/bench/peak"
)

func main() {
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stderr = os.Stdin, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(int64(time.Since(start)), int64(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()), peak.Of(cmd.ProcessState))
}
