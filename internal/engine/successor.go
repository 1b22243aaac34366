package engine

// Successor returns a session to use in place of s, with all that s has set and
// declared. It has not been interrupted, and its figures start from zero.
func (s *Session) Successor() *Session {
	next := s.fork()
	next.catalog.tables = s.catalog.tables
	return next
}
