package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/console"
	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/httpapi"
	"github.com/riffledb/riffle/internal/pgwire"
	"github.com/riffledb/riffle/internal/store"
)

const (
	defaultFolder = "riffle-data"
	// closeTime is how long PostgreSQL clients get to leave.
	closeTime = 5 * time.Second
)

// server is one run of riffle serve, as its flags describe it.
type server struct {
	*app
	resources
	network
	sites                 siteFlags
	data                  string
	allow                 []string
	maxBody, maxStatement string
	maxConnections        int
	demo                  bool
	logFormat, logLevel   string

	log *slog.Logger
}

func (a *app) serveCommand() *cobra.Command {
	s := &server{app: a, resources: resources{share: serverShare, quiet: serverHeap}}
	c := &cobra.Command{
		Use:   "serve",
		Short: "Run the durable server, for psql, HTTP clients and the console",
		Long: `Run the durable server. It keeps streams, tables, views and sinks in one folder, and
answers PostgreSQL clients and HTTP. Open the link that it prints to reach the console.

The user is riffle. The password is RIFFLE_PASSWORD, or else the one that is made at
the first start and kept in the file named password in the data folder.`,
		Example: `  riffle serve --demo
  riffle serve --data /var/lib/riffle --allow /var/log/nginx --allow kafka1:9092
  riffle serve --http :7420 --pg :7432 --tls-cert cert.pem --tls-key key.pem`,
		Args: noArguments,
		RunE: func(*cobra.Command, []string) error { return s.run() },
	}
	flags := c.Flags()
	flags.SortFlags = false
	flags.StringVar(&s.data, "data", "", "keep everything in this `folder` (default "+defaultFolder+")")
	flags.BoolVar(&s.demo, "demo", false, "run on made-up streams with example queries, in a temporary folder")
	s.network.declare(flags)
	s.sites.declare(flags)
	flags.StringArrayVar(&s.allow, "allow", nil, "let SQL reach this `path or host`; may be repeated")
	s.resources.declare(flags)
	flags.StringVar(&s.maxBody, "max-body", "256MB", "the greatest `size` of a push, both as sent and unpacked")
	flags.StringVar(&s.maxStatement, "max-statement", "16MB", "the greatest `size` of a script")
	flags.IntVar(&s.maxConnections, "max-connections", httpapi.DefaultMaxConnections, "take `N` connections at once, on each listener")
	flags.StringVar(&s.logFormat, "log-format", "text", "write the log on standard error in this `form`: text or json")
	flags.StringVar(&s.logLevel, "log-level", "info", "log from this `level` up: debug, info, warn or error")
	return c
}

// run checks the flags and takes the ports before it touches the folder.
func (s *server) run() (err error) {
	web := httpapi.Options{Hosts: s.hosts, MaxConnections: s.maxConnections}
	if err := s.configure(&web); err != nil {
		return err
	}
	asSite, err := s.sites.options(&s.network, web.TLS)
	if err != nil {
		return err
	}
	stopProfile, err := s.startProfile()
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, stopProfile()) }()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	signal.Ignore(syscall.SIGPIPE)
	httpListener, pgListener, err := s.listen()
	if err != nil {
		return err
	}
	if s.data = cmp.Or(s.data, defaultFolder); s.demo {
		if s.data, err = os.MkdirTemp("", "riffle-demo-"); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, os.RemoveAll(s.data)) }()
	}
	if web.DB, err = s.open(); err != nil {
		return err
	}
	defer func() {
		if err = cmp.Or(err, web.DB.Close()); err == nil {
			s.log.Info("stopped")
		}
	}()
	var source string
	if web.Password, source, err = serverPassword(s.data); err != nil {
		return err
	}
	var services []service
	if asSite != nil {
		running, watch, err := s.startSite(web.DB, *asSite)
		if err != nil {
			return err
		}
		defer running.Close()
		services = append(services, watch)
	}
	if web.Console = console.Handler(console.Examples()); s.demo {
		feed, err := console.Demo(ctx, web.DB)
		if err != nil {
			return err
		}
		services, web.Console = append(services, feed), console.Handler(console.DemoExamples())
	}
	api := httpapi.New(web)
	if httpListener != nil {
		services = append(services, func(ctx context.Context) error { return api.Serve(ctx, httpListener) })
	}
	if pgListener != nil {
		services = append(services, func(ctx context.Context) error { return servePostgres(ctx, pgListener, web) })
	}
	s.announce(httpListener, pgListener, api, source)
	return s.supervise(ctx, web.DB, services)
}

// configure reads the flags that need no file but the certificate.
func (s *server) configure(web *httpapi.Options) (err error) {
	if s.demo && s.data != "" {
		return mistakef("--demo keeps nothing, so it takes no --data")
	}
	var level slog.Level
	if level.UnmarshalText([]byte(s.logLevel)) != nil {
		return mistakef("--log-level takes debug, info, warn or error, not %s", s.logLevel)
	}
	switch options := (&slog.HandlerOptions{Level: level}); s.logFormat {
	case "text":
		s.log = slog.New(slog.NewTextHandler(s.stderr, options))
	case "json":
		s.log = slog.New(slog.NewJSONHandler(s.stderr, options))
	default:
		return mistakef("--log-format takes text or json, not %s", s.logFormat)
	}
	if web.Log = s.log; s.maxConnections < 1 {
		return mistakef("--max-connections must be at least 1, not %d", s.maxConnections)
	}
	if web.MaxBody, err = sizeFlag("--max-body", s.maxBody); err != nil {
		return err
	}
	if web.MaxStatement, err = sizeFlag("--max-statement", s.maxStatement); err != nil {
		return err
	}
	if web.TLS, err = s.certificate(); err != nil {
		return err
	}
	return s.apply()
}

func (s *server) open() (*db.DB, error) {
	if err := os.MkdirAll(s.data, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder %s: %w", s.data, cause(err))
	}
	guard, err := connect.NewGuard(s.allow, s.data)
	if err != nil {
		return nil, mistakef("--allow: %v", err)
	}
	return openFolder(s.data, db.Options{Threads: s.threads, Memory: s.budget, Budget: s.shared, Guard: guard, Log: s.log})
}

func openFolder(dir string, options db.Options) (*db.DB, error) {
	options.FS = store.OS(dir)
	return db.Open(options)
}

// announce prints the real addresses. The link is kept out of systemd's journal, which is a log.
func (s *server) announce(web, pg net.Listener, api *httpapi.Server, password string) {
	say := func(name, value string) {
		_, _ = fmt.Fprintf(s.stdout, "%s %s\n", s.stdout.Dim(fmt.Sprintf("%-9s", name)), value)
	}
	say("data", s.data)
	say("password", password)
	attrs := []any{"version", version(), "data", s.data}
	if pg != nil {
		say("psql", "postgres://riffle@"+reachable(pg)+"/riffle")
		attrs = append(attrs, "pg", pg.Addr().String())
	}
	if web != nil {
		base := "http://" + reachable(web)
		if s.cert != "" {
			base = "https://" + reachable(web)
		}
		if say("http", base); os.Getenv("JOURNAL_STREAM") == "" || s.stdout.Terminal() {
			say("console", s.stdout.Bold(base+"/#signin="+api.SignInToken()))
		}
		attrs = append(attrs, "http", web.Addr().String())
	}
	s.log.Info("ready", attrs...)
}

// A service runs until its context ends, and then returns nil.
type service func(context.Context) error

// supervise runs the services until there is a signal, or one of them or the database fails.
func (s *server) supervise(ctx context.Context, d *db.DB, services []service) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error)
	for _, run := range services {
		go func() {
			err := run(ctx)
			if err != nil {
				cancel()
			}
			ended <- err
		}()
	}
	select {
	case <-ctx.Done():
		s.log.Info("stopping")
	case <-d.Failed():
		err = fmt.Errorf("the data folder %s has failed, so the server stops; mend the cause and start it again: %w", s.data, d.Err())
	}
	cancel()
	for range services {
		err = cmp.Or(err, <-ended)
	}
	return err
}

func servePostgres(ctx context.Context, l net.Listener, o httpapi.Options) error {
	pg, err := pgwire.New(pgwire.Options{
		NewSession: o.DB.Session, Password: o.Password, TLS: o.TLS, Log: o.Log, Version: release(),
		MaxConnections: o.MaxConnections, MaxStatement: int(o.MaxStatement),
	})
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- pg.Serve(l) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), closeTime)
	defer cancel()
	if closed := pg.Shutdown(grace); !errors.Is(closed, context.DeadlineExceeded) {
		err = cmp.Or(err, closed)
	}
	return err
}
