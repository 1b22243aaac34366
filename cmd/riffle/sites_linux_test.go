package main

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/engine"
)

var namespaces = flag.Bool("namespaces", false, "run the test of sites in network namespaces, which takes half a minute")

const insideVariable = "RIFFLE_TEST_INSIDE_NAMESPACE"

// TestSitesInNamespaces runs three sites that form a replicated hub, with TLS, each in a network
// namespace. While rows come, it kills a miner, the coordinator and another site, and cuts a link.
// The test starts itself again in a namespace that stands for the switch, so the machine's own
// network is never touched, and all of them go when their processes end.
func TestSitesInNamespaces(t *testing.T) {
	if !*namespaces {
		t.Skip("give -namespaces to run it")
	}
	if os.Getenv(insideVariable) == "" {
		startInside(t)
		return
	}
	l := newLab(t)
	l.run("a", "CREATE MATERIALIZED VIEW panes WITH (site_timeout => '200 milliseconds') AS "+panesQuery+
		"; CREATE MATERIALIZED VIEW sets WITH (site_timeout => '200 milliseconds') AS "+setsQuery)
	miner := l.start("b", "miner", "--site", "b", "--join", "tls://"+l.hosts["a"].address+":7440", "--tls-ca", l.cert)
	l.await("a", "SELECT miners FROM riffle_sites WHERE name = 'b'", "1")
	l.slide(3, "a", "b", "c")
	l.agree("a")

	t.Log("a miner is killed")
	l.slide(1, "a", "b", "c")
	miner()
	l.slide(1, "a", "b", "c")
	l.agree("b")

	lost := l.run("a", "SELECT name FROM riffle_sites WHERE coordinator")
	rest := slices.DeleteFunc([]string{"a", "b", "c"}, func(name string) bool { return name == lost })
	t.Logf("the coordinator, %s, is killed", lost)
	l.slide(1, "a", "b", "c")
	l.hosts[lost].kill()
	killed := time.Now()
	l.slide(2, rest...)
	l.await(rest[0], fmt.Sprintf("SELECT DISTINCT missing_sites[1], hour(window_end) = %d FROM panes", l.hour-1), lost+",true")
	t.Logf("another has made a refresh after %v", time.Since(killed))
	l.serve(lost)
	l.slide(1, "a", "b", "c")
	l.agree(lost)

	cut := rest[0]
	t.Logf("the link of %s is cut", cut)
	l.in(cut, "nft", "add table inet cut; add chain inet cut in { type filter hook input priority 0; }; add chain inet cut out { type filter hook output priority 0; }; "+
		"add rule inet cut in tcp dport != 7420 drop; add rule inet cut out tcp sport != 7420 drop")
	l.slide(2, "a", "b", "c")
	l.await(lost, fmt.Sprintf("SELECT DISTINCT missing_sites[1], hour(window_end) = %d FROM panes", l.hour-1), cut+",true")
	l.await(cut, "SELECT max(hour(ts)) FROM s", strconv.Itoa(l.hour-1))
	t.Log("it is killed, starts again alone, and is then let back")
	l.hosts[cut].kill()
	l.serve(cut)
	l.slide(1, "a", "b", "c")
	l.in(cut, "nft", "delete table inet cut")
	l.agree("a", "b", "c")
}

const (
	// The latest refresh of this one shows what has become of every pane of every site.
	panesQuery = "SELECT window_end, missing_sites, site, hour(ts) AS pane, count(*), sum(n) FROM GLOBAL s [SINCE START EVERY 1 HOUR] GROUP BY site, pane"
	setsQuery  = "SELECT window_end, missing_sites, site, frequent_itemsets(items, support => 0.1) FROM GLOBAL s [LAST 5 HOURS EVERY 1 HOUR] GROUP BY ROLLUP (site)"
	rowsQuery  = "SELECT TIMESTAMP '2026-03-01' + INTERVAL '%d hours', range * %d, [range %% 3, range %% 7, range * range %% %d]%s FROM range(%d)"
)

func isolated(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	return cmd
}

func startInside(t *testing.T) {
	for _, tool := range []string{"ip", "nft", "nsenter"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("%s is not on PATH", tool)
		}
	}
	if out, err := isolated(exec.Command("sh", "-c", "ip link add switch type bridge && ip link add near type veth peer name far && nft add table inet probe")).CombinedOutput(); err != nil {
		t.Skipf("this user or kernel cannot make network namespaces with bridges, veth pairs and nftables: %v %s", err, out)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	inside := isolated(exec.Command(self, "-namespaces", "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$"))
	inside.Env = append(os.Environ(), insideVariable+"=1")
	out, err := inside.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
}

// lab is the sites, and one process that has all their rows.
type lab struct {
	t         *testing.T
	dir       string
	cert, key string
	client    http.Client
	hosts     map[string]*labHost
	union     *engine.Session
	hour      int
}

type labHost struct {
	address, pid string // pid is that of a process that keeps its namespace
	kill         func()
}

func (l *lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func newLab(t *testing.T) *lab {
	l := &lab{t: t, dir: t.TempDir(), hosts: map[string]*labHost{}, union: engine.NewSession(engine.Config{})}
	l.in("", "sh", "-c", "ip link add switch type bridge && ip address add 10.0.0.254/24 dev switch && ip link set switch up")
	for i, name := range []string{"a", "b", "c"} {
		keeper := isolated(exec.Command("sleep", "600"))
		l.launch(keeper)
		h := &labHost{address: fmt.Sprint("10.0.0.", i+1), pid: strconv.Itoa(keeper.Process.Pid)}
		l.hosts[name] = h
		l.in("", "sh", "-c", fmt.Sprintf("ip link add to%s type veth peer name eth0 netns %s && ip link set to%[1]s master switch up", name, h.pid))
		l.in(name, "sh", "-c", fmt.Sprintf("ip address add %s/24 dev eth0 && ip link set eth0 up && ip link set lo up", h.address))
	}
	l.certify()
	var all sync.WaitGroup
	for name := range l.hosts {
		all.Go(func() { l.serve(name) })
	}
	all.Wait()
	for name := range l.hosts {
		l.await(name, "SELECT count(*) FROM riffle_sites WHERE up", "3")
		l.run(name, "CREATE STREAM s (ts TIMESTAMP, n BIGINT, items BIGINT[]) WITH (shared => true, lateness => 0)")
	}
	l.alone("CREATE TABLE s (ts TIMESTAMP, n BIGINT, items BIGINT[], site TEXT)")
	return l
}

// certify makes one certificate for all the hosts, which is also their authority.
func (l *lab) certify() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	l.check(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	for _, h := range l.hosts {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(h.address))
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	l.check(err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	l.cert, l.key = filepath.Join(l.dir, "cert.pem"), filepath.Join(l.dir, "key.pem")
	public, trusted := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), x509.NewCertPool()
	l.check(cmp.Or(err, os.WriteFile(l.cert, public, 0o600), os.WriteFile(l.key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600)))
	trusted.AppendCertsFromPEM(public)
	l.client = http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: trusted, MinVersion: tls.VersionTLS12}}}
}

// command returns a command for a host's namespace, or for that of the switch if host is empty.
func (l *lab) command(host string, args ...string) *exec.Cmd {
	if host != "" {
		args = append([]string{"nsenter", "--net", "--target", l.hosts[host].pid}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (l *lab) in(host string, args ...string) {
	l.t.Helper()
	if out, err := l.command(host, args...).CombinedOutput(); err != nil {
		l.t.Fatalf("%v: %v %s", args, err, out)
	}
}

// launch starts a command, and returns what ends it as kill -9 does.
func (l *lab) launch(cmd *exec.Cmd) (kill func()) {
	var log strings.Builder
	cmd.Stderr = &log
	l.check(cmd.Start())
	kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	l.t.Cleanup(func() {
		if kill(); l.t.Failed() {
			l.t.Logf("%v\n%s", cmd.Args, &log)
		}
	})
	return kill
}

func (l *lab) start(host string, args ...string) (kill func()) {
	cmd := l.command(host, append([]string{"riffle"}, args...)...)
	cmd.Env = append(os.Environ(), "RIFFLE_CLUSTER_TOKEN=among-sites", "RIFFLE_PASSWORD=for-clients")
	return l.launch(cmd)
}

func (l *lab) serve(name string) {
	h := l.hosts[name]
	replicas := h.address + ":7441"
	for _, other := range l.hosts {
		if other != h {
			replicas += "," + other.address + ":7441"
		}
	}
	h.kill = l.start(name, "serve", "--data", filepath.Join(l.dir, name), "--http", h.address+":7420", "--pg", "off", "--site", name,
		"--cluster", h.address+":7440", "--replicas", replicas, "--tls-cert", l.cert, "--tls-key", l.key, "--tls-ca", l.cert)
	l.await(name, "SELECT 1", "1")
}

// try returns the rows of a script in order, between bars.
func (l *lab) try(name, script string) (string, error) {
	request, err := http.NewRequestWithContext(l.t.Context(), http.MethodPost, "https://"+l.hosts[name].address+":7420/v1/sql?format=csv", strings.NewReader(script))
	l.check(err)
	request.Header.Set("Authorization", "Bearer for-clients")
	answer, err := l.client.Do(request)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(answer.Body)
	if err = cmp.Or(err, answer.Body.Close()); answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", answer.Status, text)
	}
	return strings.Join(sortedRows(string(text)), " | "), err
}

func (l *lab) run(name, script string) string {
	l.t.Helper()
	got, err := l.try(name, script)
	l.check(err)
	return got
}

func (l *lab) await(name, script, want string) {
	l.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if got, err := l.try(name, script); err == nil && got == want {
			return
		} else if time.Now().After(deadline) {
			l.t.Fatalf("at %s: %s\n got %s %v\nwant %s", name, script, got, err, want)
		}
	}
}

func (l *lab) alone(script string) string {
	var out strings.Builder
	l.check(l.union.Run(l.t.Context(), script, engine.Encode(&out, "csv")))
	return strings.Join(sortedRows(out.String()), " | ")
}

// slide gives some sites the rows of the next hours.
func (l *lab) slide(hours int, names ...string) {
	for range hours {
		for _, name := range names {
			n := 500*int(name[0]-'a'+1) + l.hour
			l.run(name, "INSERT INTO s "+fmt.Sprintf(rowsQuery, l.hour, n, n%13+2, "", n))
			l.alone("INSERT INTO s " + fmt.Sprintf(rowsQuery, l.hour, n, n%13+2, ", '"+name+"'", n))
		}
		l.hour++
	}
}

// agree waits until the views at some sites are what one process gives on all the rows.
func (l *lab) agree(names ...string) {
	l.t.Helper()
	for view, query := range map[string]string{"panes": panesQuery, "sets": setsQuery} {
		query = strings.NewReplacer("GLOBAL ", "", "missing_sites", "[]::TEXT[]").Replace(query)
		want := l.alone(fmt.Sprintf("FROM (%s) WHERE hour(window_end) = %d", query, l.hour-1))
		for _, name := range names {
			l.await(name, "FROM "+view, want)
		}
	}
}
