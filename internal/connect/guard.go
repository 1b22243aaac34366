package connect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// ErrNotAllowed is in every error with which a Guard refuses.
var ErrNotAllowed = errors.New("is not allowed")

// Guard limits the files and hosts that SQL reaches. A nil Guard allows all.
type Guard struct {
	paths []string // with no links in them
	data  string
	hosts []hostRule
}

// hostRule allows a name, the names under one (".example.com"), or some addresses.
type hostRule struct {
	name      string
	addresses netip.Prefix
	port      string // or "" for any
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

func (g *Guard) allowHost(entry string) error {
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		g.hosts = append(g.hosts, hostRule{addresses: prefix})
		return nil
	}
	if _, rest, ok := strings.Cut(entry, "://"); ok {
		if entry = strings.TrimSuffix(rest, "/"); strings.ContainsAny(entry, "/@?") {
			return errors.New("give only the host and the port")
		}
	}
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		host = strings.Trim(entry, "[]")
	} else if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("%q is not a port", port)
	}
	addresses := []string{host}
	if host = hostName(host); host == "localhost" {
		addresses = []string{"127.0.0.1", "::1"}
	}
	for _, text := range addresses {
		if a, err := netip.ParseAddr(text); err == nil {
			g.hosts = append(g.hosts, hostRule{addresses: netip.PrefixFrom(a.Unmap(), a.Unmap().BitLen()), port: port})
		}
	}
	if strings.HasPrefix(host, "*.") {
		host = host[1:]
	}
	if host == "" || strings.ContainsAny(host, "*, ") {
		return errors.New("expected a path, a host, host:port, *.domain or a range such as 10.0.0.0/8")
	}
	g.hosts = append(g.hosts, hostRule{name: host, port: port})
	return nil
}

func hostName(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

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

// allows reports whether a rule is for a host, which may be a name or an address.
func (g *Guard) allows(host, port string) bool {
	name := hostName(host)
	address, _ := netip.ParseAddr(host)
	return g == nil || slices.ContainsFunc(g.hosts, func(r hostRule) bool {
		named := name != "" && r.name == name || strings.HasPrefix(r.name, ".") && strings.HasSuffix(name, r.name)
		return (r.port == "" || r.port == port) && (named || r.addresses.Contains(address.Unmap().WithZone("")))
	})
}

func hostRefused(address string) error {
	return fmt.Errorf("the host %s %w; start the server with --allow %[1]s", address, ErrNotAllowed)
}

// Host reports why host:port may not be reached, as far as is known without looking it up.
func (g *Guard) Host(address string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil || g.allows(host, port) {
		return err
	}
	_, isName := netip.ParseAddr(host)
	byAddress := func(r hostRule) bool { return r.addresses.IsValid() && (r.port == "" || r.port == port) }
	if isName == nil || !slices.ContainsFunc(g.hosts, byAddress) {
		return hostRefused(address)
	}
	return nil
}

// control returns what checks the very address that a socket is about to use.
func (g *Guard) control(address string) func(network, resolved string, _ syscall.RawConn) error {
	return func(_, resolved string, _ syscall.RawConn) error {
		for _, candidate := range []string{address, resolved} {
			if host, port, err := net.SplitHostPort(candidate); err == nil && g.allows(host, port) {
				return nil
			}
		}
		return hostRefused(address)
	}
}

// Dial connects over TCP. Every connection that SQL causes is made here, so a redirect or
// the address that a broker gives for another is checked like the first.
func (g *Guard) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	if err := g.Host(address); err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: 10 * time.Second, Control: g.control(address)}
	return dialer.DialContext(ctx, "tcp", address)
}

// Listening returns what listens on an address, if that is allowed as a host would be.
func (g *Guard) Listening(address string) *net.ListenConfig {
	return &net.ListenConfig{Control: g.control(address)}
}
