package site

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/riffledb/riffle/internal/cube"
)

// askTally asks a site what the cube named by Query has taken in.
const askTally = "tally"

// Tally returns what the cubes of a name have taken in, at all the sites that answer.
func (s *Site) Tally(name string) (cube.Tally, error) {
	sites := slices.Sorted(maps.Keys(s.sharing(name)))
	replies := make([]*reply, len(sites))
	errs := each(len(sites), func(i int) (err error) {
		replies[i], _, err = s.call(s.ctx, sites[i], &request{Ask: askTally, Query: name}, nil)
		return err
	})
	all := cube.NoRows()
	for i, err := range errs {
		if err == nil && replies[i].Tally != nil {
			all = all.Plus(*replies[i].Tally)
		} else if err != nil && !errors.Is(err, errSilent) { // the query itself waits for a silent one, and names it
			return all, fmt.Errorf("at site %s: %w", sites[i], err)
		}
	}
	return all, nil
}
