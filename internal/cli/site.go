package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/site"
)

const tokenVariable = "RIFFLE_CLUSTER_TOKEN"

// joining is how a site or a miner reaches the others.
type joining struct {
	name, join, authority string
}

func (j *joining) declare(flags *pflag.FlagSet, nameUsage string) {
	flags.StringVar(&j.name, "site", "", nameUsage)
	flags.StringVar(&j.join, "join", "", "reach the other sites at this `URL`, such as nats://hub:7440, or at any of several between commas")
	flags.StringVar(&j.authority, "tls-ca", "", "check the certificates of other sites against this PEM `file`, in place of the system's")
}

// access returns the token, and TLS if there is a certificate, an authority or a tls:// URL.
func (j *joining) access(own *tls.Config, noTLS bool) (a site.Access, err error) {
	if a.Token = os.Getenv(tokenVariable); a.Token == "" {
		return a, mistakef("set %s to the same secret at every site and miner, such as one from: openssl rand -hex 16", tokenVariable)
	}
	if a.TLS = own.Clone(); own == nil && (j.authority != "" || strings.HasPrefix(j.join, "tls://")) {
		a.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if j.authority != "" {
		pem, err := os.ReadFile(j.authority)
		if err != nil {
			return a, mistakef("--tls-ca %s: %v", j.authority, cause(err))
		}
		if a.TLS.RootCAs = x509.NewCertPool(); !a.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return a, mistakef("--tls-ca %s has no certificate in PEM form", j.authority)
		}
	}
	for one := range strings.SplitSeq(j.join, ",") {
		u, err := url.Parse(one)
		switch {
		case j.join == "":
		case err != nil || u.Scheme != "nats" && u.Scheme != "tls" || u.Hostname() == "":
			return a, mistakef("--join takes URLs such as nats://hub:7440")
		case a.TLS == nil && !noTLS && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback():
			return a, mistakef("%s is on another machine, so joining it needs TLS; use tls://, give --tls-ca, or accept the risk with --%s", u.Host, noTLSFlag)
		}
	}
	return a, nil
}

// release returns the version of riffle, whatever it was built with and for.
func release() string { return strings.Fields(version())[1] }

// siteFlags make a server one site of several.
type siteFlags struct {
	joining
	cluster, miners string
	replicas        []string
}

func (f *siteFlags) declare(flags *pflag.FlagSet) {
	f.joining.declare(flags, "be the site of this `name` among several, which share "+tokenVariable)
	flags.StringVar(&f.cluster, "cluster", "", "accept other sites and miners at this `address`; without --join, be their hub")
	flags.StringSliceVar(&f.replicas, "replicas", nil, "be one of a hub's three replicas, which talk at these `addresses`, this one's first")
	flags.StringVar(&f.miners, "miners", "", "accept this site's miners at this `address` (default: beside --cluster, or on loopback)")
}

// options checks the flags. It returns nil if the server is no site.
func (f *siteFlags) options(n *network, own *tls.Config) (_ *site.Options, err error) {
	switch {
	case f.name == "" && f.join+f.cluster+f.miners+f.authority+strings.Join(f.replicas, "") == "":
		return nil, nil
	case f.name == "":
		return nil, mistakef("a server among others needs a name; give --site")
	case f.join == "" && f.cluster == "":
		return nil, mistakef("a site must meet the others; give --cluster at one site, and --join with that address at the rest")
	case len(f.replicas) > 0 && (len(f.replicas) != 3 || f.cluster == "" || f.join != ""):
		return nil, mistakef("--replicas takes three addresses, this site's first, and goes with --cluster and not --join")
	}
	o := &site.Options{Name: f.name, Release: release(), Join: f.join, Replicas: f.replicas}
	if o.Access, err = f.access(own, n.noTLS); err != nil {
		return nil, err
	}
	check := func(flag, value string) string {
		if value == "" || err != nil {
			return ""
		}
		var address *net.TCPAddr
		if address, err = n.resolve(flag, value); address == nil {
			err = cmp.Or(err, mistakef("%s cannot be off; leave it out", flag))
		}
		return address.String()
	}
	if o.Cluster, o.Miners = check("--cluster", f.cluster), check("--miners", f.miners); len(f.replicas) > 0 {
		check("--replicas", f.replicas[0])
	}
	return o, err
}

// startSite makes the database a site, and returns a service that fails if the hub comes to refuse it.
func (s *server) startSite(d *db.DB, o site.Options) (*site.Site, service, error) {
	o.Folder, o.Log = filepath.Join(s.data, "nats"), s.log
	o.Threads, o.Memory = d.Threads, d.Memory
	running, err := site.Start(d, o)
	return running, func(ctx context.Context) error {
		select {
		case <-ctx.Done():
		case <-running.Done():
		}
		return running.Err()
	}, err
}

// siteCommand returns a command that acts for a site from outside its server.
func (a *app) siteCommand(c *cobra.Command, nameUsage string, run func(context.Context, joining, site.Access) error) *cobra.Command {
	var j joining
	var noTLS bool
	c.Args, c.RunE = noArguments, func(*cobra.Command, []string) error {
		if j.name == "" || j.join == "" {
			return mistakef("%s needs --site and --join", c.CommandPath())
		}
		access, err := j.access(nil, noTLS)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		return run(ctx, j, access)
	}
	c.Flags().SortFlags = false
	j.declare(c.Flags(), nameUsage)
	c.Flags().BoolVar(&noTLS, noTLSFlag, false, "join another machine without TLS, so that the token and data cross the network in the clear")
	return c
}

func (a *app) minerCommand() *cobra.Command {
	var r resources
	c := a.siteCommand(&cobra.Command{
		Use:   "miner",
		Short: "Lend this machine's cores to a site",
		Long: `Lend this machine's cores and memory to a site, for its part in global queries. A miner
keeps nothing on disk, and may be started or stopped at any time. It needs ` + tokenVariable + `.`,
		Example: "  riffle miner --site paris --join nats://127.0.0.1:7440",
	}, "work for the site of this `name`", func(ctx context.Context, j joining, access site.Access) error {
		if err := r.apply(); err != nil {
			return err
		}
		return site.Mine(ctx, site.MinerOptions{Site: j.name, Release: release(), Join: j.join, Access: access,
			Threads: cmp.Or(r.threads, runtime.GOMAXPROCS(0)), Memory: r.budget, Log: slog.New(slog.NewTextHandler(a.stderr, nil))})
	})
	r.declare(c.Flags())
	return c
}

func (a *app) forgetCommand() *cobra.Command {
	return a.siteCommand(&cobra.Command{
		Use:   "forget",
		Short: "Remove a site that is gone for good",
		Long: `Remove a site that is gone for good. Global views stop waiting for it, the refreshes that
name it as missing are revised without it, and its name is free again. It needs ` + tokenVariable + `.`,
		Example: "  riffle forget --site lyon --join nats://127.0.0.1:7440",
	}, "remove the site of this `name`", func(ctx context.Context, j joining, access site.Access) error {
		return site.Forget(ctx, j.name, j.join, access)
	})
}
