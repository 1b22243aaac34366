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
