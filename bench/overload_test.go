package main

import (
	"os"
	"testing"
)

func TestIntervalsCoverTheTruth(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many samples")
	}
	const windows = 60
	real, err := (&bench{data: os.Getenv("RIFFLE_DATA")}).realSeries()
	if err != nil {
		t.Logf("made-up streams only: %v", err)
	}
	made := madeUpSeries(windows)
	for _, q := range questions() {
		for _, window := range []string{tumblingRows, slidingRows} {
			var all score
			for _, s := range append([]series{made[0], made[2], made[6]}, real[:min(len(real), 3)]...) {
				truth, err := s.truth(q, window)
				if err != nil {
					t.Fatal(err)
				}
				got, err := s.try(trial{q, window, 0.03, "off", 1}, truth)
				if all.add(got); err != nil {
					t.Fatal(err)
				}
				if !q.ofX {
					break
				}
			}
			if all.answers < windows || all.coverage() < 0.93 || all.error() == 0 {
				t.Errorf("%s %s: %.0f answers, of which %.3f are covered", q.name, window, all.answers, all.coverage())
			}
		}
	}
}

func TestEnhanceHelpsSteadyStreamsAndHarmsNone(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many samples")
	}
	all := madeUpSeries(300)
	for _, s := range []series{all[0], all[2], all[4], all[7]} {
		errs, err := s.errors(questions()[0], tumblingRows, 300, "off", "on")
		if err != nil {
			t.Fatal(err)
		}
		if mean, worst := ratios(errs[1], errs[0]); worst > 1.05 || s.stationary && mean > 0.5 {
			t.Errorf("%s: the error is %.2f of the plain one, and at worst %.2f", s.name, mean, worst)
		}
	}
}
