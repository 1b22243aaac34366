package engine

import (
	"slices"

	"github.com/riffledb/riffle/internal/sql"
)

// Joinable reports whether JoinInserts can make one statement of two, each of which
// then stores as many rows as it lists.
func Joinable(a, b *sql.Insert) bool {
	plain := func(st *sql.Insert) bool {
		_, ok := st.Query.Body.(*sql.Values)
		return ok && st.Query.With == nil && st.Query.OrderBy == nil && st.Query.Limit == nil && st.Query.Offset == nil && st.OnConflict != sql.Ignore
	}
	return plain(a) && plain(b) && a.Name.Name == b.Name.Name && a.OnConflict == b.OnConflict &&
		slices.EqualFunc(a.Columns, b.Columns, func(x, y sql.Ident) bool { return x.Name == y.Name })
}

// JoinInserts returns one INSERT of the rows of several that are Joinable, which
// costs one write to disk. Each entry is cast to its column's type, so that no row
// has a say in the types of another.
func (s *Session) JoinInserts(inserts []*sql.Insert) (*sql.Insert, error) {
	joined, query, all := *inserts[0], *inserts[0].Query, &sql.Values{Span: inserts[0].Query.Span}
	if _, ok := query.Body.(*sql.Values); !ok {
		return &joined, nil
	}
	fields, err := s.Describe(sql.SelectFrom(joined.Name, joined.Columns...))
	if err != nil {
		return nil, err
	}
	for _, st := range inserts {
		for _, row := range st.Query.Body.(*sql.Values).Rows {
			if len(row) != len(fields) {
				return nil, sql.Errorf(st.Query, "this gives %d columns, and %s takes %d", len(row), st.Name.Name, len(fields))
			}
			typed := make([]sql.Expr, len(row))
			for i, e := range row {
				typed[i] = castTo(e, fields[i].Type)
			}
			all.Rows = append(all.Rows, typed)
		}
	}
	query.Body, joined.Query = all, &query
	return &joined, nil
}
