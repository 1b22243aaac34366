package site

import (
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Access is how a process proves that it belongs, and checks those that it reaches.
type Access struct {
	Token string
	// TLS, unless nil, is required of the servers that it reaches, whose certificates RootCAs
	// checks. If it has Certificates, its own listeners require TLS too.
	TLS *tls.Config
}

const (
	homePrefix   = "riffle-site-" // of the name of a site's own server
	whereSubject = "riffle.where" // asks a site's own server for the URLs of the hub
	pingInterval = time.Second
	startTimeout = time.Minute
)

// embed starts a NATS server with JetStream in this process, which admits those who have
// the token and grants each what permit gives for the name that it claims.
func embed(o *server.Options, address string, access Access, log *slog.Logger, permit func(name string) *server.Permissions) (*server.Server, error) {
	var err error
	if o.Host, o.Port, err = splitAddress(address); err != nil {
		return nil, err
	}
	o.JetStream, o.SyncAlways, o.NoSigs, o.DisableJetStreamBanner = true, true, true, true
	o.PingInterval, o.MaxPingsOut = pingInterval, 3
	o.CustomClientAuthentication = doorman{access.Token, permit}
	if access.TLS != nil && len(access.TLS.Certificates) > 0 {
		o.TLSConfig, o.TLSTimeout = access.TLS.Clone(), 5
	}
	s, err := server.NewServer(o)
	if err != nil {
		return nil, fmt.Errorf("starting NATS on %s: %w", address, err)
	}
	fatal := make(chan error, 1)
	s.SetLogger(serverLog{log.With("nats", o.ServerName), fatal}, false, false)
	s.Start()
	for deadline := time.Now().Add(startTimeout); err == nil && !s.ReadyForConnections(pingInterval/10); {
		select {
		case err = <-fatal:
		default:
			if time.Now().After(deadline) {
				err = errors.New("it did not come up")
			}
		}
	}
	if err == nil && len(fatal) > 0 {
		err = <-fatal
	}
	if err != nil {
		s.Shutdown()
		return nil, fmt.Errorf("starting NATS on %s: %w", address, err)
	}
	return s, nil
}

func splitAddress(address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	if err == nil {
		port, err = strconv.Atoi(digits)
	}
	if err != nil {
		return "", 0, fmt.Errorf("%q is not an address, such as 127.0.0.1:7440", address)
	}
	if port == 0 {
		port = server.RANDOM_PORT
	}
	return host, port, nil
}

// startHome starts the server that holds a site's blocks. It is never part of a cluster,
// so it works while the site is cut off, and only the site's own miners can read it.
func startHome(o Options, address string) (*server.Server, error) {
	options := &server.Options{ServerName: homePrefix + o.Name, StoreDir: o.Folder + "/site", MaxPayload: 8 << 20}
	return embed(options, address, o.Access, o.Log, func(name string) *server.Permissions {
		if name == o.Name {
			return nil
		}
		return allow([]string{whereSubject}, []string{inbox(name) + ".>"})
	})
}

// startHub starts the server at which the sites meet, or one replica of it.
func startHub(o Options) (s *server.Server, err error) {
	options := &server.Options{ServerName: hubName(o.Name), StoreDir: o.Folder + "/hub"}
	if len(o.Replicas) > 0 {
		c := &options.Cluster
		*c = server.ClusterOpts{Name: "riffle", Username: "hub", Password: o.Token, PingInterval: pingInterval, MaxPingsOut: 3, NoAdvertise: true}
		if c.Host, c.Port, err = splitAddress(o.Replicas[0]); err != nil {
			return nil, err
		}
		if o.TLS != nil && len(o.TLS.Certificates) > 0 {
			c.TLSConfig, c.TLSTimeout = o.TLS.Clone(), 5
		}
		for _, address := range o.Replicas[1:] {
			options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", Host: address, User: url.UserPassword(c.Username, o.Token)})
		}
	}
	return embed(options, o.Cluster, o.Access, o.Log, permissions)
}

func hubName(site string) string { return "riffle-hub-" + site }

// permissions keeps a site to its own subjects: it hears only what is sent to it, speaks
// only under its own name, and changes no entry of another site.
func permissions(name string) *server.Permissions {
	publish := []string{linkSubject("*", name, "*"), newsSubject + "." + name, whereSubject, presentSubject + "*", siteSubject + name,
		viewSubject + "*", resultSubject + "*", "$KV." + leaseBucket + ".*", "$JS.API.INFO", "$JS.API.STREAM.PURGE." + resultStream}
	for _, stream := range []string{catalogStream, resultStream, "KV_" + leaseBucket} {
		for _, verb := range []string{"STREAM.CREATE", "STREAM.INFO", "STREAM.MSG.GET", "STREAM.LEADER.STEPDOWN", "DIRECT.GET"} {
			publish = append(publish, "$JS.API."+verb+"."+stream)
		}
		publish = append(publish, "$JS.API.DIRECT.GET."+stream+".>")
	}
	p := allow(publish, []string{linkSubject(name, "*", "*"), newsSubject + ".*", presentSubject + name, inbox(name) + ".>"})
	p.Response = &server.ResponsePermission{MaxMsgs: 1, Expires: silence}
	return p
}

func allow(publish, subscribe []string) *server.Permissions {
	return &server.Permissions{Publish: &server.SubjectPermission{Allow: publish}, Subscribe: &server.SubjectPermission{Allow: subscribe}}
}

func inbox(name string) string { return "_INBOX.riffle." + name }

// doorman checks the token of each client.
type doorman struct {
	token  string
	permit func(name string) *server.Permissions
}

func (d doorman) Check(c server.ClientAuthentication) bool {
	o := c.GetOpts()
	if checkName(o.Username) != nil || subtle.ConstantTimeCompare([]byte(o.Password), []byte(d.token)) != 1 {
		return false
	}
	c.RegisterUser(&server.User{Username: o.Username, Permissions: d.permit(o.Username)})
	return true
}

func checkName(name string) error {
	if name == "" || len(name) > 64 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") != "" {
		return fmt.Errorf("%q cannot name a site; use up to 64 letters, digits, _ and -", name)
	}
	return nil
}

// serverLog takes an embedded server's log. What the server finds fatal goes to a channel.
type serverLog struct {
	log   *slog.Logger
	fatal chan<- error
}

func (serverLog) Tracef(string, ...any)              {}
func (serverLog) Debugf(string, ...any)              {}
func (serverLog) Noticef(string, ...any)             {}
func (l serverLog) Warnf(format string, args ...any) { l.log.Debug(fmt.Sprintf(format, args...)) }

func (l serverLog) Errorf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); strings.HasPrefix(text, "Error trying to connect to route") {
		l.log.Debug(text)
	} else {
		l.log.Warn(text)
	}
}

func (l serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}

// dial connects as a site, to a server in this process unless that is nil, and keeps
// reconnecting. Credentials in a URL go before the token.
func dial(urls string, own *server.Server, name string, access Access, more ...nats.Option) (*nats.Conn, error) {
	options := append([]nats.Option{
		nats.Name("riffle " + name), nats.CustomInboxPrefix(inbox(name)), nats.UserInfo(name, access.Token), nats.Token(access.Token),
		nats.MaxReconnects(-1), nats.ReconnectWait(pingInterval / 4), nats.ReconnectBufSize(-1), nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(pingInterval), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(10 * time.Second), nats.IgnoreDiscoveredServers(),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}, more...)
	if own != nil {
		options = append(options, nats.InProcessServer(own))
	} else if access.TLS != nil {
		options = append(options, nats.Secure(access.TLS.Clone()))
	}
	conn, err := nats.Connect(urls, options...)
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return nil, fmt.Errorf("%s refused the token of site %s; RIFFLE_CLUSTER_TOKEN must be the same at every site and miner", withoutSecrets(urls), name)
	case err != nil:
		return nil, fmt.Errorf("joining %s: %w", withoutSecrets(urls), err)
	}
	return conn, nil
}

// unreachable reports whether dial found no server, so that a later try may.
func unreachable(err error) bool {
	failed, isNetwork := errors.AsType[*net.OpError](err)
	return errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF) || isNetwork && failed.Op != "remote error" // that is TLS refusing
}

func withoutSecrets(urls string) string {
	list := strings.Split(urls, ",")
	for i, one := range list {
		if at := strings.LastIndexByte(one, '@'); at >= 0 {
			list[i] = one[at+1:]
		}
	}
	return strings.Join(list, ",")
}

// reachHub connects to the hub by way of a URL that is the hub's, or that of another site's own server.
func reachHub(urls, name string, access Access) (*nats.Conn, error) {
	conn, err := dial(urls, nil, name, access)
	if err != nil || !strings.HasPrefix(conn.ConnectedServerName(), homePrefix) {
		return conn, err
	}
	defer conn.Close()
	where, err := conn.Request(whereSubject, nil, silence)
	if err != nil {
		return nil, fmt.Errorf("asking %s for the hub: %w", withoutSecrets(urls), errors.Join(err, nats.ErrNoServers))
	}
	return dial(string(where.Data), nil, name, access)
}
