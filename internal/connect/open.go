package connect

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Open opens a path, a glob, stdin or a generator, and learns its columns. On a
// pipe it waits for the first record.
func Open(uri string, opts Options, env Env) (Source, error) {
	if scheme, _, ok := strings.Cut(uri, "://"); ok {
		if scheme == "gen" {
			return openGenerator(uri, opts, env)
		}
		return nil, fmt.Errorf("cannot read %s: a source is a path, stdin or gen://KIND", Mask(uri))
	}
	o, err := parseFileOptions(opts, env)
	if err != nil {
		return nil, err
	}
	if uri == "stdin" { // which is followed anyway
		if env.Stdin == nil {
			return nil, errors.New("there is no standard input to read rows from here, as when it holds the script")
		}
		return openPipe(uri, env.Stdin, nil, o)
	}
	if uri, err = ExpandHome(uri); err != nil {
		return nil, readError(uri, err)
	}
	if o.follow {
		return openFollowed(uri, o, env)
	}
	wild, refusal := strings.ContainsAny(uri, "*?["), env.Guard.Path(uri)
	if refusal != nil && !wild {
		return nil, refusal
	}
	info, err := os.Stat(uri)
	switch {
	case wild && (err != nil || refusal != nil):
		paths, err := env.Guard.Glob(uri)
		if err != nil {
			return nil, err
		}
		return openFiles(uri, paths, o)
	case err != nil:
		return nil, readError(uri, err)
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory; name the files in it, as in '%s'", uri, filepath.Join(uri, "*.csv"))
	case info.Mode().IsRegular():
		return openFiles(uri, []string{uri}, o)
	}
	pipe, err := os.Open(uri)
	if err != nil {
		return nil, readError(uri, err)
	}
	return openPipe(uri, pipe, pipe, o)
}

func readError(name string, err error) error { return fileError("read", name, err) }

func fileError(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot %s %s: %w", verb, name, err)
}
