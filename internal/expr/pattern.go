package expr

import "fmt"

// option returns an argument that must be constant text. One that is left out is empty.
func (s *site) option(at int) (string, error) {
	if at >= len(s.args) {
		return "", nil
	}
	text, ok := s.args[at].Value.(string)
	if !ok {
		return "", &ArgError{at, fmt.Sprintf("argument %d of %s must be a constant", at+1, s.name)}
	}
	return text, nil
}

// compiledArg binds a function whose TEXT argument is compiled before use: a
// pattern, a format, a path. build makes the kernel, given the way to get the
// compiled form for the current row. A constant is compiled here, so that its
// mistakes show at once; anything else as it is met, through a small cache.
// compile must accept the empty text.
func compiledArg[P any](s *site, at int, compile func(string) (P, error), build func(get func(*call) P) kernel) (*Expr, error) {
	if text, ok := s.args[at].Value.(string); ok {
		p, err := compile(text)
		if err != nil {
			return nil, &ArgError{at, err.Error()}
		}
		return s.call(build(func(*call) P { return p })), nil
	}
	const cacheSize = 256
	return s.call(build(func(c *call) P {
		cache := held[map[string]P](&c.cache)
		p, ok := (*cache)[string(c.text(at))]
		if ok {
			return p
		}
		p, err := compile(string(c.text(at)))
		if err != nil {
			c.fail("%w", err)
			p, _ = compile("")
			return p
		}
		if *cache == nil || len(*cache) == cacheSize {
			*cache = map[string]P{}
		}
		(*cache)[string(c.text(at))] = p
		return p
	}).failing()), nil
}
