package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/httpapi"
	"github.com/riffledb/riffle/internal/store"
)

// runner runs scripts: it is a session here, or a client of a server.
type runner interface {
	Run(ctx context.Context, text string, out engine.Output) error
	Set(name, value string) error
	Interrupt() bool
	Stats() engine.Stats
}

// target is what a command works on: a server, a data folder, or neither.
type target struct {
	server, data     string
	passwordFile, ca string
	noTLS            bool
}

func (t *target) declare(flags *pflag.FlagSet) {
	flags.StringVar(&t.data, "data", "", "work on this data `folder`, which no server may have open")
	flags.StringVar(&t.server, "server", "", "work on the server at this `URL`, such as http://127.0.0.1:7420")
	flags.StringVar(&t.passwordFile, "password-file", "", "read the server's password from this `file` (default "+passwordVariable+")")
	flags.StringVar(&t.ca, "tls-ca", "", "trust the server if a certificate in this PEM `file` vouches for it")
	flags.BoolVar(&t.noTLS, noTLSFlag, false, "send the password to another machine over plain HTTP")
}

func (t *target) check() error {
	if t.server != "" && t.data != "" {
		return mistakef("give either --server or --data, not both")
	}
	return nil
}

// connect returns a runner, and a function to call when it is no longer needed.
func (t *target) connect(config engine.Config) (runner, func() error, error) {
	nothing := func() error { return nil }
	switch err := t.check(); {
	case err != nil:
		return nil, nil, err
	case t.server != "":
		c, err := t.client(config)
		return c, nothing, err
	case t.data != "":
		d, err := openFolder(t.data, db.Options{Threads: config.Threads, Memory: config.Memory, Budget: config.Budget})
		if errors.Is(err, store.ErrLocked) {
			err = fmt.Errorf("%w; if that is a server, use --server", err)
		}
		if err != nil {
			return nil, nil, err
		}
		return d.Session(config), func() error { return settleAndClose(d) }, nil
	}
	return engine.NewSession(config), nothing, nil
}

// settleAndClose lets views and sinks take the rows that have been stored, unless a signal comes first.
func settleAndClose(d *db.DB) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := d.Settle(ctx); ctx.Err() == nil {
		return cmp.Or(err, d.Close())
	}
	return cmp.Or(d.Close(), error(&ending{partial, "interrupted; the views will catch up when the folder is next opened"}))
}

func (t *target) client(config engine.Config) (*httpapi.Client, error) {
	address := t.server
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, mistakef("--server takes the URL of a server's HTTP listener, such as http://127.0.0.1:7420")
	}
	if base.User != nil {
		return nil, mistakef("others can see a password in --server; put it in %s or --password-file", passwordVariable)
	}
	base.Fragment = "" // as in the console's link
	local := base.Hostname() == "localhost" || net.ParseIP(base.Hostname()).IsLoopback()
	if base.Scheme == "http" && !local && !t.noTLS {
		return nil, mistakef("the password would cross the network in the clear; use https://%s, or accept the risk with --%s", base.Host, noTLSFlag)
	}
	password, err := t.password(local)
	if err != nil {
		return nil, err
	}
	var trust *tls.Config
	if t.ca != "" {
		trust = &tls.Config{RootCAs: x509.NewCertPool()}
		if text, err := os.ReadFile(t.ca); err != nil {
			return nil, mistakef("cannot read %s: %v", t.ca, cause(err))
		} else if !trust.RootCAs.AppendCertsFromPEM(text) {
			return nil, mistakef("there is no PEM certificate in %s", t.ca)
		}
	}
	return httpapi.NewClient(base, password, trust, config), nil
}

// password falls back, for a server on this machine, on the default data folder's.
func (t *target) password(local bool) (string, error) {
	if password := os.Getenv(passwordVariable); password != "" && t.passwordFile == "" {
		return password, nil
	}
	if t.passwordFile != "" || local {
		password, err := readPassword(cmp.Or(t.passwordFile, filepath.Join(defaultFolder, passwordFile)))
		if t.passwordFile != "" || !errors.Is(err, fs.ErrNotExist) {
			return password, err
		}
	}
	return "", mistakef("the server's password is needed; set %s, or give --password-file FOLDER/%s", passwordVariable, passwordFile)
}
