package engine

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/sql"
)

// optionsOf returns the names that a declaration's WITH list may have, or nil if that
// is for its source or destination to say.
func optionsOf(c *sql.Create) []string {
	switch {
	case c.From != nil || c.Kind == sql.CubeObject:
		return nil
	case c.Kind == sql.ViewObject:
		return []string{}
	case c.Kind == sql.MaterializedViewObject:
		return append([]string{"retain", "memory", "site_timeout"}, viewOptions()...)
	}
	return []string{"time", "lateness", "diff", "retain", "shared", "sample", "sampled_at"}
}

func checkOption(c *sql.Create, option *sql.Option) (err error) {
	switch name, names := option.Name.Name, optionsOf(c); {
	case names != nil && len(names) == 0:
		return sql.Errorf(option, "a %s takes no options", c.Kind)
	case names != nil && !slices.Contains(names, name):
		return sql.Errorf(option, "this %s has no option %s", c.Kind, name).Hintf("its options are %s", strings.Join(names, ", ")).Suggest(name, names)
	case name == "retain":
		_, err = DurationOption(option)
	case name == "memory":
		_, err = SizeOption(option)
	default:
		_, err = overload{}.with([]*sql.Option{option}, 0)
	}
	return err
}

// DurationOption returns an option that is a length of time, in microseconds.
func DurationOption(option *sql.Option) (int64, error) { return parseOption(option, parseDuration) }

// SizeOption returns an option that is a number of bytes.
func SizeOption(option *sql.Option) (int64, error) { return parseOption(option, ParseSize) }

func parseOption(option *sql.Option, parse func(string) (int64, error)) (int64, error) {
	value := option.Value
	if typed, ok := value.(*sql.Cast); ok { // as INTERVAL '1 day' is
		value = typed.Expr
	}
	text := sql.Format(value)
	if l, ok := value.(*sql.Literal); ok {
		text = l.Text
	}
	n, err := parse(text)
	if err != nil {
		return 0, sql.Errorf(option.Value, "%s: %v", option.Name.Name, err)
	}
	return n, nil
}

// checkShared reports a mistake in an option of a declaration, if that is shared.
func checkShared(c *sql.Create, option *sql.Option) error {
	switch value := strings.ToLower(strings.Trim(sql.Format(option.Value), "'")); {
	case option.Name.Name != "shared":
	case c.Kind != sql.StreamObject && c.Kind != sql.CubeObject:
		return sql.Errorf(option, "only a stream or a cube can be shared")
	case value != "true" && value != "false":
		return sql.Errorf(option.Value, "shared must be true or false")
	}
	return nil
}
