package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/terminal"
)

// The scripts of cmd/riffle test the command. These are the parts that none can reach.

func TestFaultShowsItsStackOnlyOnRequest(t *testing.T) {
	for debug, lines := range map[string]int{"": 1, "1": 2} {
		t.Setenv("RIFFLE_DEBUG", debug)
		var stderr strings.Builder
		a := &app{screen: terminal.NewScreen(terminal.Stream{}, terminal.Stream{Writer: &stderr})}
		status := a.report(fmt.Errorf("%w", &engine.Fault{Cause: "two\nlines", Stack: []byte("a stack")}))
		got := stderr.String()
		if status != failed || strings.Count(got, "\n") != lines || !strings.Contains(got, "please report") {
			t.Errorf("RIFFLE_DEBUG=%s gives status %d and %q", debug, status, got)
		}
	}
}

func TestHeapGrowsToTheQuietSizeOrByHalf(t *testing.T) {
	for live := uint64(0); live < 1<<32; live += live/7 + 1<<16 {
		growth := uint64(heapGrowth(live, quietHeap))
		goal, want := max(live+live*growth/100, runtimeHeap*growth/100), max(quietHeap, live+live/2)
		if goal < want-want/20 || goal > want {
			t.Errorf("a live heap of %d is collected at %d, want %d", live, goal, want)
		}
	}
}
