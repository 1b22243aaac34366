package plan

import (
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/connect"
)

// Sharing is one of the plans that ShareAll merges.
type Sharing struct {
	Root *Node
	// Settings stands for those that the plan's work depends on. Plans that differ
	// in it have no step in common.
	Settings string
	// Text stands for the query, and tells apart the steps that nothing else can.
	Text string
}

// ShareAll is Share that gives each step, column and domain a name by which its
// state can be stored. The name is the same in any process and in the company of
// any other plans, so long as source gives the same name to each source.
func ShareAll(plans []Sharing, source func(connect.Source) string) (*Graph, error) {
	roots := make([]*Node, len(plans))
	for i, p := range plans {
		roots[i] = p.Root
	}
	phases, err := assignPhases(roots)
	if err != nil {
		return nil, err
	}
	s := &sharer{Graph: &Graph{steps: map[*Node]*Step{}, Domains: map[*Domain]string{}}, phases: phases, source: source,
		views: map[*Node]view{}, byName: map[string]*Step{}, values: map[string]value{},
		domains: map[*Domain]*Domain{}, byParts: map[string]*Domain{}, vars: map[*int64]*int64{}, varNames: map[*int64]string{}}
	for i, p := range plans {
		s.plan, s.opaque = p, map[any]int{}
		s.Roots = append(s.Roots, s.link(s.view(p.Root), nil, i))
	}
	s.join()
	for _, step := range s.Steps {
		step.Columns = s.namesOf(step.values)
	}
	return s.Graph, nil
}

// digest returns a short name for a fingerprint.
func digest(text string) string { return fmt.Sprintf("%x", xxh3.HashString128(text).Bytes()) }

func (s *sharer) namesOf(values []value) []string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = s.names[v]
	}
	return names
}

// local names something that is equal to nothing in another query.
func (s *sharer) local(thing any) string {
	if s.opaque[thing] == 0 {
		s.opaque[thing] = len(s.opaque) + 1
	}
	return fmt.Sprintf("!%d of %q ", s.opaque[thing], s.plan.Text)
}

// alias makes one variable stand for another, which may be itself, under a name.
func (s *sharer) alias(v, by *int64, name string) { s.vars[v], s.varNames[by] = by, name }

// Serves returns, for each step, the numbers of the queries whose results depend on it.
func (g *Graph) Serves() map[*Step][]int {
	serves := map[*Step][]int{}
	var visit func(step *Step, query int)
	visit = func(step *Step, query int) {
		if list := serves[step]; len(list) == 0 || list[len(list)-1] != query {
			serves[step] = append(list, query)
			for _, in := range step.In {
				visit(in.From, query)
			}
		}
	}
	for query, root := range g.Roots {
		visit(root.From, query)
	}
	return serves
}
