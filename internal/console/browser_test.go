package console_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/riffledb/riffle/internal/console"
	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/httpapi"
)

// page is a tab of Chromium, and a server on loopback for it to talk to.
type page struct {
	*testing.T
	ctx context.Context
	db  *db.DB
	api *httpapi.Server
	url string
}

type others = db.Sites

// twoSites stands in for a site that is missing, and one that keeps taking rows.
type twoSites struct {
	others
	rows atomic.Int64
}

func (*twoSites) Site() string                  { return "paris" }
func (*twoSites) Shared(string) *engine.Outline { return nil }
func (*twoSites) Changed(context.Context)       {}

func (s *twoSites) Sites() []db.SiteStatus {
	return []db.SiteStatus{{Name: "lille"}, {Name: "paris", Up: true, Load: db.Load{Rows: s.rows.Add(100), Lag: 250 * time.Millisecond}}}
}

func openPage(t *testing.T) *page {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	if testing.Short() {
		t.Skip("a browser is slow to start")
	}
	p := &page{T: t, db: openDB(t)}
	p.db.Join(&twoSites{})
	p.api = httpapi.New(httpapi.Options{DB: p.db, Password: "pässword", Console: console.Handler(console.Examples())})
	server := httptest.NewServer(p.api)
	t.Cleanup(server.Close)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1200, 800),
		chromedp.StartTimeout(time.Minute), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 { // it does not start as root otherwise
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	p.url = server.URL
	p.ctx, stop = chromedp.NewContext(ctx)
	messages, read := chromedp.Console(p.ctx), make(chan struct{})
	t.Cleanup(func() { stop(); <-read })
	go func() {
		defer close(read)
		for m, err := range messages { // exceptions, and whatever the page's policy blocks
			if err == nil && !strings.Contains(m.Text, "401") && (m.Type == chromedp.ConsoleException || m.Type == "error") {
				t.Errorf("the page reports: %s (%s:%d)", m.Text, m.URL, m.Line+1)
			}
		}
	}()
	return p
}

func (p *page) step(name string, test func(*page)) {
	p.Run(name, func(t *testing.T) {
		inner := *p
		inner.T = t
		test(&inner)
	})
}

func (p *page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		p.Fatal(err)
	}
}

// helpers are in scope in every script.
const helpers = `const $ = (s) => document.querySelector(s), all = (s) => [...document.querySelectorAll(s)], text = (s) => $(s)?.textContent ?? "",
	press = (name) => all("button").find((b) => b.textContent === name).click();`

func evaluate[T any](p *page, script string, args ...any) (T, error) {
	return chromedp.Run(p.ctx, chromedp.Evaluate[T]("{"+helpers+fmt.Sprintf(script, args...)+"}"))
}

func (p *page) exec(script string, args ...any) {
	p.Helper()
	if _, err := evaluate[chromedp.Void](p, script, args...); err != nil {
		p.Fatal(err)
	}
}

// until waits for an expression to be true.
func (p *page) until(condition string, args ...any) {
	p.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		ok, err := evaluate[bool](p, "Boolean("+condition+")", args...)
		if ok {
			return
		}
		if time.Now().After(deadline) {
			shown, _ := evaluate[string](p, "document.body.innerText.slice(0, 2000)")
			p.Fatalf("%s never held (%v); the page shows\n%s", fmt.Sprintf(condition, args...), err, shown)
		}
	}
}

// submit puts SQL in the editor, and presses the button with this id.
func (p *page) submit(button, sql string) {
	p.Helper()
	p.exec(`location.hash = "#/"`)
	p.until(`$("#sql")`)
	p.exec(`$("#sql").value = %q; $("#sql").dispatchEvent(new InputEvent("input")); $("#%s").click()`, sql, button)
}

// sql runs a script on the server's database, not through the page.
func (p *page) sql(script string) {
	p.Helper()
	if err := p.db.Session(engine.Config{}).Run(p.Context(), script, engine.Encode(p.Output(), "csv")); err != nil {
		p.Fatal(err)
	}
}

// watchTasks returns a function that logs the longest time for which the page has not answered.
func (p *page) watchTasks() func() {
	p.exec(`window.tasks = [0]; new PerformanceObserver((list) => tasks.push(...list.getEntries().map((e) => e.duration))).observe({type: "longtask"})`)
	return func() {
		longest, err := evaluate[float64](p, "Math.max(...tasks)")
		p.Logf("the longest task of 50 ms or more took %.0f ms (%v)", longest, err)
	}
}
