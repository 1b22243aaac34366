package connect

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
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

var errNoMatch = errors.New("no file matches")

// matchFiles returns the files that a glob matches, sorted. As in a shell, a
// wildcard does not match a hidden file.
func matchFiles(glob string) ([]string, error) {
	paths, err := expandGlob(glob)
	if err != nil {
		return nil, readError(glob, err)
	}
	hidden := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	paths = slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && !info.Mode().IsRegular() || hidden(path) && !hidden(glob)
	})
	if len(paths) == 0 {
		return nil, fmt.Errorf("%w %s", errNoMatch, glob)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// expandGlob is filepath.Glob, where a folder ** stands for any number of folders
// that are neither hidden nor links.
func expandGlob(glob string) ([]string, error) {
	above, below, deep := strings.Cut("/"+filepath.ToSlash(glob)+"/", "/**/")
	if !deep {
		return filepath.Glob(glob)
	}
	roots, err := filepath.Glob(filepath.Clean(strings.TrimPrefix(above+"/.", "/")))
	var paths []string
	below = cmp.Or(strings.TrimSuffix(below, "/"), "*")
	literal := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")
	for _, root := range roots {
		err = cmp.Or(err, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case errors.Is(err, syscall.ENOTDIR), err == nil && !entry.IsDir():
				return nil
			case err != nil:
				return err
			case path != "." && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			}
			found, err := expandGlob(filepath.Join(literal.Replace(filepath.Join(root, path)), below))
			paths = append(paths, found...)
			return err
		}))
	}
	return paths, err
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
