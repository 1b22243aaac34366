package network_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestWebhookRetriesWithTheSameIDs(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var requests atomic.Int32
	ids, accepted := map[int]string{}, map[int]bool{}
	id := newIdentity(t)
	hook := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var rows []struct {
			ID string `json:"_id"`
			N  int
		}
		if json.NewDecoder(r.Body).Decode(&rows) != nil {
			return // riffle has crashed meanwhile
		}
		if len(rows) > 40 || r.Header.Get("X-Key") != "hunter2" {
			t.Errorf("got %d rows, with headers %v", len(rows), r.Header)
		}
		status := []int{503, 200, 429, 204, 200, 401, 200}[int(requests.Add(1))%7]
		mu.Lock()
		defer mu.Unlock()
		for _, row := range rows {
			if before, ok := ids[row.N]; ok && before != row.ID {
				t.Errorf("row %d had the id %s, and now has %s", row.N, before, row.ID)
			}
			if ids[row.N] = row.ID; status < 300 {
				accepted[row.N] = true
			}
		}
		w.WriteHeader(status)
	}))
	hook.TLS = id.config
	hook.StartTLS()
	defer hook.Close()
	s := serve(t, hook.Listener.Addr().String(), id.dir)
	s.run(numbersView+"CREATE SINK k FROM v INTO '%s/in?key=hunter2' WITH (tls_ca => '%s', batch => 40, headers => ['X-Key: hunter2'])", hook.URL, id.cert)
	for round := 1; round <= 3; round++ {
		s.insert(round*100-100, round*100)
		eventually(t, fmt.Sprint(round*100), func() string {
			mu.Lock()
			defer mu.Unlock()
			return fmt.Sprint(len(accepted))
		})
		s.crash()
	}
	s.await("SELECT rows, error FROM riffle_sinks", "300,")
	if shown := s.run("SHOW SINKS; SELECT * FROM riffle_sinks"); strings.Contains(shown, "hunter2") {
		t.Fatal(shown)
	}
}

func TestWebhookInRun(t *testing.T) {
	t.Parallel()
	bodies := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/", http.StatusFound)
			return
		}
		bodies <- r.Header.Get("Content-Type") + " " + regexp.MustCompile(`"_id":"[^"]+",`).ReplaceAllString(string(must(io.ReadAll(r.Body))), "")
	}))
	defer hook.Close()
	const script = "CREATE MATERIALIZED VIEW v AS SELECT range AS n FROM range(2); CREATE SINK k FROM v INTO '%s' WITH (format => '%s')"
	for form, want := range map[string][]string{
		"array": {`application/json [{"n":0},{"n":1}]`}, "jsonl": {"application/x-ndjson {\"n\":0}\n{\"n\":1}\n"}, "object": {`application/json {"n":0}`, `application/json {"n":1}`},
	} {
		expect(t, fmt.Sprintf(script, hook.URL, form), "")
		for _, want := range want {
			if got := <-bodies; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
	_, err := run(t, fmt.Sprintf(script, hook.URL+"/moved?key=hunter2", "array"))
	if wantError(t, err, "redirects are not followed"); len(bodies) > 0 {
		t.Fatal("a redirect was followed")
	}
	_, err = serve(t).try(numbersView+"CREATE SINK k FROM v INTO '%s'", hook.URL)
	wantError(t, err, "is not allowed; start the server with --allow "+hook.Listener.Addr().String())
}
