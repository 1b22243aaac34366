package network

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

// patience is how long the other end may take to answer.
const patience = 10 * time.Second

// endpoint is a URI and its options, as a connector takes them in. Its first error sticks.
type endpoint struct {
	name, scheme   string
	rest           string // of the URI
	hosts          []string
	path           string
	user, password string
	tls            *tls.Config // nil for none
	guard          *connect.Guard

	options connect.Options // those not taken yet
	known   []string        // those asked for
	err     error
}

func newEndpoint(uri string, opts connect.Options, env connect.Env) *endpoint {
	scheme, rest, _ := strings.Cut(uri, "://")
	return &endpoint{name: connect.Mask(uri), scheme: strings.ToLower(scheme), rest: rest, guard: env.Guard, options: maps.Clone(opts)}
}

func (e *endpoint) failf(format string, args ...any) {
	e.err = cmp.Or(e.err, fmt.Errorf("%s: %w", e.name, fmt.Errorf(format, args...)))
}

func (e *endpoint) badOption(name, format string, args ...any) {
	e.err = cmp.Or[error](e.err, &connect.OptionError{Name: name, Msg: name + ": " + fmt.Sprintf(format, args...)})
}

// locate parses [user[:password]@]host[:port][,host...][/path]. It is not url.Parse, since
// there may be several hosts, and # and ? are ordinary in a topic.
func (e *endpoint) locate(usualPort string) {
	authority, path, _ := strings.Cut(e.rest, "/")
	if strings.Contains(path, "@") {
		e.failf("write a / in a password as %%2F, and an @ after the host as %%40")
		return
	}
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		user, password, _ := strings.Cut(authority[:at], ":")
		e.user, e.password, authority = e.unescape(user), e.unescape(password), authority[at+1:]
	}
	e.path = e.unescape(path)
	for address := range strings.SplitSeq(authority, ",") {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			host, port = strings.Trim(address, "[]"), usualPort
		}
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			e.failf("expected a host and a port, as in %s://localhost:%s", e.scheme, cmp.Or(usualPort, "9000"))
		}
		e.hosts = append(e.hosts, net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
		e.err = cmp.Or(e.err, e.guard.Host(e.hosts[len(e.hosts)-1]))
	}
}

func (e *endpoint) unescape(s string) string {
	s, err := url.PathUnescape(s)
	if err != nil {
		e.failf("write a %% as %%25")
	}
	return s
}

// broker takes what all brokers have: hosts, a topic, credentials and TLS.
func (e *endpoint) broker(port, topic string) {
	e.locate(port)
	e.user, e.password = e.text("user", e.user), e.text("password", e.password)
	if e.path == "" {
		e.failf("name a %s, as in %s://localhost:%s/events", topic, e.scheme, port)
	}
}

func (e *endpoint) noWildcard(wildcards string) {
	if strings.ContainsAny(e.path, wildcards) {
		e.failf("a sink cannot publish to a wildcard")
	}
}

// option takes an option, or gives usual. The error does not show the value, which may be secret.
func option[T any](e *endpoint, name string, usual T, expected string) T {
	given, ok := e.options[name]
	if e.known = append(e.known, name); !ok {
		return usual
	}
	delete(e.options, name)
	value, ok := given.(T)
	if !ok {
		e.badOption(name, "expected %s", expected)
	}
	return value
}

func (e *endpoint) text(name, usual string) string {
	return option(e, name, usual, "text in single quotes")
}

func (e *endpoint) flag(name string, usual bool) bool { return option(e, name, usual, "true or false") }

// choice takes one of some words, the first by default.
func (e *endpoint) choice(name string, words ...string) string {
	word := strings.ToLower(e.text(name, words[0]))
	if !slices.Contains(words, word) {
		e.badOption(name, "use one of '%s'", strings.Join(words, "', '"))
	}
	return word
}

// texts takes a text or an array of them.
func (e *endpoint) texts(name string) (texts []string) {
	given := option[any](e, name, []any{}, "text")
	values, ok := given.([]any)
	if !ok {
		values = []any{given}
	}
	for _, value := range values {
		text, ok := value.(string)
		if texts = append(texts, text); !ok {
			e.badOption(name, "expected text in single quotes, or an array of texts")
		}
	}
	return texts
}

// columns takes a list of some of a result's columns.
func (e *endpoint) columns(name string, out connect.Outflow) (columns []int) {
	var names []string
	for _, f := range out.Fields {
		names = append(names, f.Name)
	}
	for wanted := range strings.FieldsFuncSeq(strings.Join(e.texts(name), ","), func(r rune) bool { return r == ',' }) {
		at := format.IndexName(names, strings.TrimSpace(wanted))
		if at < 0 {
			e.badOption(name, "there is no column %q; the columns are %s", strings.TrimSpace(wanted), strings.Join(names, ", "))
			return nil
		}
		columns = append(columns, at)
	}
	return columns
}

// file takes an option that is a path, and returns what the file holds, or nil.
func (e *endpoint) file(name string) []byte {
	path, err := connect.ExpandHome(e.text(name, ""))
	if path == "" {
		return nil
	}
	var data []byte
	if err = cmp.Or(err, e.guard.Path(path)); err == nil {
		data, err = os.ReadFile(path)
	}
	if err != nil {
		e.badOption(name, "%v", err)
	}
	return data
}

// secure takes the options of TLS. Naming any file turns it on.
func (e *endpoint) secure(usual bool) {
	authority, certificate, key := e.file("tls_ca"), e.file("tls_cert"), e.file("tls_key")
	implied := usual || authority != nil || certificate != nil || key != nil
	if !e.flag("tls", implied) {
		if implied {
			e.badOption("tls", "it is false, but the URI or another option asks for TLS")
		}
		return
	}
	e.tls = &tls.Config{MinVersion: tls.VersionTLS12}
	if authority != nil {
		if e.tls.RootCAs = x509.NewCertPool(); !e.tls.RootCAs.AppendCertsFromPEM(authority) {
			e.badOption("tls_ca", "the file holds no certificate in PEM form")
		}
	}
	if certificate != nil || key != nil {
		pair, err := tls.X509KeyPair(certificate, key)
		if e.tls.Certificates = []tls.Certificate{pair}; err != nil {
			e.badOption("tls_cert", "tls_cert and tls_key must name a certificate and its key in PEM form: %v", err)
		}
	}
}

// dial connects, and starts TLS if that was asked for.
func (e *endpoint) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := e.guard.Dial(ctx, network, address)
	if err != nil || e.tls == nil {
		return conn, err
	}
	config := e.tls.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address)
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close() // err says more
		return nil, err
	}
	return secured, nil
}

// dialAny connects to the first host that answers.
func (e *endpoint) dialAny(ctx context.Context) (conn net.Conn, err error) {
	for _, host := range e.hosts {
		if conn, err = e.dial(ctx, "tcp", host); err == nil {
			break
		}
	}
	return conn, err
}

// finish returns the first error, or else one for an option that nothing took.
func (e *endpoint) finish() error {
	if len(e.options) == 0 || e.err != nil {
		return e.err
	}
	name := slices.Min(slices.Collect(maps.Keys(e.options)))
	advice := "it takes none of its own"
	if len(e.known) > 0 {
		advice = "its options are " + strings.Join(slices.Sorted(slices.Values(e.known)), ", ")
	}
	return e.explain(&connect.OptionError{Name: name, Msg: fmt.Sprintf("unknown option %q for %s://; %s", name, e.scheme, advice)})
}

// explain points out an unknown option that is nearly one of the connector's.
func (e *endpoint) explain(err error) error {
	if bad, ok := errors.AsType[*connect.OptionError](err); ok && strings.HasPrefix(bad.Msg, "unknown option") {
		if near, ok := sql.Nearest(bad.Name, e.known); ok {
			bad.Msg = fmt.Sprintf("unknown option %q; did you mean %q?", bad.Name, near)
		}
	}
	return err
}

// A position is a version and then JSON.
const positionVersion = 1
