package connect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// hostRule allows a name, the names under one (".example.com"), or some addresses.
type hostRule struct {
	name      string
	addresses netip.Prefix
	port      string // or "" for any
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
