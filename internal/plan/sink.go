package plan

import (
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/sql"
)

// SinkOptions returns the values of a sink's options. A bare name, as of a column, is its text.
func SinkOptions(c *sql.Create, settings Settings) (connect.Options, error) {
	b, options := &binder{Settings: settings, memory: &memory{}, domain: &Domain{}}, connect.Options{}
	for _, option := range c.Options {
		name, value := option.Name.Name, option.Value
		if n, ok := value.(*sql.Name); ok && len(n.Parts) == 1 {
			options[name] = n.Parts[0].Name
			continue
		}
		e, err := b.constant(value, name)
		if err != nil {
			return nil, err
		}
		options[name] = optionValue(e.Type, e.Value)
	}
	return options, nil
}

// orderBy tells a source that merges partitions which of its columns is the event time.
func orderBy(scan *Scan, time Col) {
	if source, ok := scan.Source.(connect.Ordered); ok {
		for i, col := range scan.Cols {
			if field := scan.Fields[i]; col == time && field >= 0 {
				source.OrderBy(scan.Source.Info().Fields[field].Name)
			}
		}
	}
}
