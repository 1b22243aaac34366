package cli

import (
	"crypto/tls"
	"fmt"
	"net"
	"strconv"

	"github.com/spf13/pflag"
)

const noTLSFlag = "insecure-no-tls"

// network is where and how a server listens.
type network struct {
	http, pg  string
	hosts     []string
	cert, key string
	noTLS     bool
}

func (n *network) declare(flags *pflag.FlagSet) {
	flags.StringVar(&n.http, "http", "127.0.0.1:7420", "serve HTTP and the console at this `address`, or off; port 0 picks a free one")
	flags.StringVar(&n.pg, "pg", "127.0.0.1:7432", "serve PostgreSQL clients at this `address`, or off")
	flags.StringVar(&n.cert, "tls-cert", "", "use TLS, with the certificate chain in this PEM `file`")
	flags.StringVar(&n.key, "tls-key", "", "the PEM `file` with the certificate's private key")
	flags.BoolVar(&n.noTLS, noTLSFlag, false, "listen off loopback without TLS, so that passwords and data cross the network in the clear")
	flags.StringArrayVar(&n.hosts, "http-host", nil, "answer plain HTTP for this host `name` too, as behind a proxy; may be repeated")
}

// certificate returns nil if there is to be no TLS.
func (n *network) certificate() (*tls.Config, error) {
	if n.cert == "" && n.key == "" {
		return nil, nil
	}
	if n.cert == "" || n.key == "" {
		return nil, mistakef("--tls-cert and --tls-key go together; give both")
	}
	pair, err := tls.LoadX509KeyPair(n.cert, n.key)
	if err != nil {
		return nil, mistakef("cannot use the certificate %s with the key %s: %v", n.cert, n.key, err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}

// resolve returns the address that a flag gives, if it is safe to listen there, or nil for off.
func (n *network) resolve(flag, value string) (*net.TCPAddr, error) {
	if value == "off" {
		return nil, nil
	}
	address, err := net.ResolveTCPAddr("tcp", value)
	if err != nil || value == "" {
		return nil, mistakef("%s takes an address and a port, such as 127.0.0.1:7420, or off; %q is neither", flag, value)
	}
	if !address.IP.IsLoopback() && n.cert == "" && !n.noTLS {
		return nil, mistakef("%s %s can be reached from other machines, so it needs TLS; give --tls-cert and --tls-key, "+
			"listen on 127.0.0.1:%d, or accept the risk with --%s", flag, value, address.Port, noTLSFlag)
	}
	return address, nil
}

// listen opens the listeners, once both addresses have passed. One that is off is nil.
func (n *network) listen() (web, pg net.Listener, err error) {
	webAddress, err := n.resolve("--http", n.http)
	if err != nil {
		return nil, nil, err
	}
	pgAddress, err := n.resolve("--pg", n.pg)
	if err != nil {
		return nil, nil, err
	}
	if web, err = listenAt("--http", webAddress); err == nil {
		pg, err = listenAt("--pg", pgAddress)
	}
	return web, pg, err
}

func listenAt(flag string, address *net.TCPAddr) (net.Listener, error) {
	if address == nil {
		return nil, nil
	}
	l, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return l, nil
}

// reachable returns the address by which this machine reaches a listener.
func reachable(l net.Listener) string {
	if address, ok := l.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() {
		return "localhost:" + strconv.Itoa(address.Port)
	}
	return l.Addr().String()
}
