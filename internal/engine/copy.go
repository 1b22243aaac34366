package engine

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

func (r *script) copy(st *sql.Copy) error {
	options := connect.Options{}
	for _, o := range st.Options {
		l := o.Value.(*sql.Literal)
		if options[o.Name.Name] = l.Text; o.Name.Name == "header" {
			options["header"] = l.Text != "false" && l.Text != "off" && l.Text != "0"
		}
	}
	var err error
	strict := options["header"] != true // as in PostgreSQL, HEADER may have any names
	switch {
	case st.Rows == nil && st.Path == nil:
		err = r.load(st.Name, st.Columns, r.Text("stdin", cmp.Or(r.in, r.config.Stdin), options, strict))
	case st.Rows == nil:
		err = r.load(st.Name, st.Columns, r.Text(st.Path.Text, nil, options, strict))
	case st.Path == nil:
		return r.exec(st.Rows)
	default:
		err = r.copyTo(st, options)
	}
	if bad, ok := errors.AsType[*connect.OptionError](err); ok {
		var at sql.Node = st
		for _, o := range st.Options {
			if o.Name.Name == bad.Name {
				at = o
			}
		}
		return sql.Errorf(at, "%v", err)
	}
	return err
}

// Text returns what Load takes to read a file, or else in, with the options of
// read(). Its columns go by the names in a header, and otherwise in order.
// strict is that of format.Reading.
func (s *Session) Text(path string, in io.Reader, options connect.Options, strict bool) func([]batch.Field) (connect.Source, error) {
	return func(fields []batch.Field) (connect.Source, error) {
		all := connect.Options{"columns": connect.ColumnsOption(fields), "on_error": "skip"}
		maps.Copy(all, options)
		env := s.connecting()
		if env.Strict = strict; in != nil {
			return connect.OpenBody(path, in, all, env)
		}
		return connect.Open(path, all, env)
	}
}

// copyTo writes a file, which appears once it is whole.
func (r *script) copyTo(st *sql.Copy, options connect.Options) (err error) {
	path := st.Path.Text
	name := cmp.Or(connect.FormatOf(path), strings.TrimPrefix(strings.ToLower(filepath.Ext(path)), "."))
	for option, value := range options {
		if option == "format" {
			name = strings.ToLower(value.(string))
		} else if option != "header" || value == false {
			return &connect.OptionError{Name: option, Msg: "COPY TO a file takes only FORMAT, and always writes a header"}
		}
	}
	anyFormatWrites := []batch.Field{{Name: "items", Type: batch.ArrayOf(batch.Text.Type())}}
	if _, err := format.NewEncoder(name, anyFormatWrites, r.settings.zone); err != nil && name != format.Parquet {
		return sql.Errorf(st.Path, "%v", err).Hintf("give one, as in (FORMAT csv)")
	}
	if name == format.Parquet && connect.Compression(path) != "" {
		return sql.Errorf(st.Path, "Parquet is compressed already, and could not be read if it were again").Hintf("end the name with .parquet")
	}
	q, ok := st.Rows.(*sql.Query)
	if !ok || r.follows(q) {
		return sql.Errorf(st.Rows, "this goes on for ever, so its file would never be whole").Hintf("use CREATE SINK")
	}
	if err := cmp.Or(r.config.Guard.Path(path), r.config.Guard.Path(filepath.Clean(path))); err != nil {
		return err
	}
	if err := r.catchUp(); err != nil {
		return err
	}
	f, err := connect.CreateOutFile(path, 0o666)
	if err != nil {
		return err
	}
	f.Durable = true
	whole := false
	defer func() { err = cmp.Or(err, f.Close(whole)) }()
	before, aside := r.progress.rowsOut.Load(), &script{Session: r.Session, ctx: r.ctx, out: Encode(f, name)}
	if err := cmp.Or(aside.exec(q), aside.finish()); err != nil {
		return err
	}
	r.changed, whole = r.progress.rowsOut.Load()-before, true
	r.catalog.forgetFiles()
	return nil
}
