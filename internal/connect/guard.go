package connect

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNotAllowed is in every error with which a Guard refuses.
var ErrNotAllowed = errors.New("is not allowed")

// Guard limits the files and hosts that SQL reaches. A nil Guard allows all.
type Guard struct {
	paths []string // with no links in them
	data  string
	hosts []hostRule
}

// NewGuard returns a guard that allows some files, folders and hosts, but nothing in
// the folder data. A host is a name, *.domain, an address or a range such as
// 10.0.0.0/8, or one of the first three with a port. A bare word is a path if there is one.
func NewGuard(allow []string, data string) (*Guard, error) {
	g := &Guard{data: data}
	for _, entry := range allow {
		_, notRange := netip.ParsePrefix(entry)
		_, missing := os.Stat(entry)
		isPath := notRange != nil && !strings.Contains(entry, "://") && (missing == nil || strings.ContainsAny(entry, `/\`))
		add := g.allowHost
		if isPath {
			add = g.allowPath
		}
		if err := add(entry); err != nil {
			return nil, fmt.Errorf("cannot allow %s: %w", Mask(entry), err)
		}
	}
	return g, nil
}

func (g *Guard) allowPath(path string) error {
	if strings.ContainsAny(path, "*?") {
		return errors.New("name a folder or a file, with no wildcard")
	}
	path, err := ExpandHome(path)
	if err == nil {
		path, err = resolve(path)
	}
	g.paths = append(g.paths, path)
	return err
}

// ExpandHome replaces a leading ~/ with the user's home folder.
func ExpandHome(path string) (string, error) {
	rest, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, rest), err
}

// absolute is filepath.Abs, but does not clean the path, since .. after a link is the parent
// of the link's target. Windows itself cleans first.
func absolute(path string) (string, error) {
	switch {
	case filepath.IsAbs(path):
		return path, nil
	case filepath.Separator != '/':
		return filepath.Abs(path)
	}
	base, err := os.Getwd()
	return base + "/" + path, err
}

// resolve returns where a path leads, or would if it were made.
func resolve(path string) (string, error) {
	path, err := absolute(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	dir, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
	if _, missing := os.Lstat(path); err == nil || !errors.Is(missing, fs.ErrNotExist) || name == "" || name == ".." {
		return resolved, err
	}
	dir, err = resolve(dir)
	return filepath.Join(dir, name), err
}

func within(folder, path string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}

// inData goes by the identity of folders, which neither letter case nor a second mount changes.
func (g *Guard) inData(resolved string) bool {
	data, err := os.Stat(g.data)
	for path, below := resolved, ""; err == nil && path != below; path, below = filepath.Dir(path), path {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, data) {
			return true
		}
	}
	return false
}

var errDataFolder = fmt.Errorf("%w: it is in the server's data folder", ErrNotAllowed)

// Path reports why a file or a folder, which need not exist, may not be read or
// written. The error does not tell whether something exists outside what is allowed.
func (g *Guard) Path(path string) error {
	if g == nil {
		return nil
	}
	resolved, err := resolve(path)
	under := func(folder string) bool { return within(folder, resolved) }
	if err != nil || !slices.ContainsFunc(g.paths, under) {
		return fmt.Errorf("the path %s %w; start the server with --allow and its folder", path, ErrNotAllowed)
	}
	if g.inData(resolved) {
		return fmt.Errorf("the path %s %w", path, errDataFolder)
	}
	info, err := os.Stat(resolved)
	if err == nil && !info.IsDir() && !info.Mode().IsRegular() || under("/proc") || under("/sys") {
		return fmt.Errorf("the path %s %w: it is not an ordinary file", path, ErrNotAllowed)
	}
	return nil
}

// Glob returns the files that a pattern matches, sorted, or an error if there are none
// or one is not allowed. Those in the data folder do not match.
func (g *Guard) Glob(pattern string) ([]string, error) {
	if g == nil {
		return matchFiles(pattern)
	}
	fixed, _ := filepath.Split(pattern[:strings.IndexAny(pattern+"*", "*?[")])
	refusal := fmt.Errorf("the pattern %s %w, as it leads outside what the server was given with --allow", pattern, ErrNotAllowed)
	if slices.Contains(strings.Split(filepath.ToSlash(pattern[len(fixed):]), "/"), "..") {
		return nil, refusal
	}
	if err := errors.Join(g.Path(fixed+"."), g.Path(filepath.Clean(fixed))); err != nil {
		return nil, refusal
	}
	matches, err := matchFiles(pattern)
	var paths []string
	for _, path := range matches {
		if err := g.Path(path); err == nil {
			paths = append(paths, path)
		} else if !errors.Is(err, errDataFolder) {
			return nil, refusal
		}
	}
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%w %s", errNoMatch, pattern)
	}
	return paths, err
}
