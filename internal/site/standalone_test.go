package site

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// standalone starts the nats-server on PATH, and returns its URL.
func standalone(t *testing.T, flags ...string) (url string) {
	if _, err := exec.LookPath("nats-server"); err != nil {
		t.Skip("nats-server is not on PATH; go install github.com/nats-io/nats-server/v2 gives it")
	}
	dir := t.TempDir()
	cmd := exec.Command("nats-server", append(flags, "--addr", "127.0.0.1", "--port", "-1", "--store_dir", dir, "--ports_file_dir", dir)...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	eventually(t, "true", func() string {
		var ports struct{ Nats []string }
		text, _ := os.ReadFile(filepath.Join(dir, "nats-server_"+strconv.Itoa(cmd.Process.Pid)+".ports"))
		if json.Unmarshal(text, &ports) == nil && len(ports.Nats) > 0 {
			url = ports.Nats[0]
		}
		return strconv.FormatBool(url != "")
	})
	return url
}

func TestAStandAloneNATSIsTheHub(t *testing.T) {
	t.Parallel()
	url, r := standalone(t, "--jetstream", "--auth", testToken), rand.New(rand.NewPCG(4, 7))
	sites := []*node{start(t, Options{Name: "a", Join: url}), start(t, Options{Name: "b", Join: url})}
	u := newUnion(t, sites, "")
	sites[1].lend(url)
	for i, n := range sites {
		u.insert(n, randomRows(r, 200, i))
	}
	const query = "SELECT site, count(*), frequent_itemsets(items, support => 0.1) FROM GLOBAL s GROUP BY ROLLUP (site)"
	u.check(sites[0], query)
	sites[0].run("CREATE MATERIALIZED VIEW v AS " + query)
	sites[1].await("FROM v ORDER BY ALL", strings.Join(u.ordered(query), " | "))

	_, err := tryStart(t, nil, Options{Name: "c", Join: url, Access: Access{Token: "wrong"}})
	wantError(t, err, "refused the token of site c")
	_, err = tryStart(t, nil, Options{Name: "c", Join: standalone(t)})
	wantError(t, err, "has no JetStream")
}
