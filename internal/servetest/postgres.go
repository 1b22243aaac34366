package servetest

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

// ErrNoPostgres says that no PostgreSQL server is installed.
var ErrNoPostgres = errors.New("PostgreSQL's initdb is neither on PATH nor where Debian puts it")

// Postgres is a PostgreSQL server with a new cluster.
type Postgres struct {
	URL      string
	bin, dir string
}

// StartPostgres starts a server in a new folder under parent, with the usual settings but
// for some, each given as name=value.
func StartPostgres(parent string, settings ...string) (*Postgres, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 {
		return nil, ErrNoPostgres
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Postgres{URL: fmt.Sprintf("postgres://postgres@%s/postgres", l.Addr()), bin: filepath.Dir(found[len(found)-1])}
	options := fmt.Sprintf("-h 127.0.0.1 -k '' -p %d", l.Addr().(*net.TCPAddr).Port)
	for _, setting := range settings {
		options += " -c " + setting
	}
	if p.dir, err = os.MkdirTemp(parent, "postgres"); err == nil {
		err = os.Chmod(p.dir, 0o777) // for the user that the server runs as
	}
	data := filepath.Join(p.dir, "data")
	if err = cmp.Or(err, l.Close()); err == nil {
		err = p.run("initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	}
	if err == nil {
		err = p.run("pg_ctl", "-D", data, "-l", filepath.Join(data, "log"), "-o", options, "-w", "start")
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(p.dir))
	}
	return p, nil
}

// run runs one of PostgreSQL's programs, which refuse to be root.
func (p *Postgres) run(name string, args ...string) error {
	args = append([]string{filepath.Join(p.bin, name)}, args...)
	if os.Geteuid() == 0 {
		args = append([]string{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = p.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, out)
	}
	return nil
}

// Stop ends the server, and deletes its cluster.
func (p *Postgres) Stop() error {
	return errors.Join(p.run("pg_ctl", "-D", filepath.Join(p.dir, "data"), "-m", "immediate", "-w", "stop"), os.RemoveAll(p.dir))
}
