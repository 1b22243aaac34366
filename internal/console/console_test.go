package console_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/riffledb/riffle/internal/console"
	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
)

func openDB(t *testing.T) *db.DB {
	d, err := db.Open(db.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return d
}

func TestHandlerServesOnlyItsFiles(t *testing.T) {
	for path, want := range map[string]string{"/": "text/html", "/main.js": "text/javascript", "/uplot/LICENSE": "text/plain", "/uplot": "", "/../console.go": ""} {
		w := httptest.NewRecorder()
		console.Handler(nil).ServeHTTP(w, httptest.NewRequest("GET", path, nil))
		served := strings.HasPrefix(w.Header().Get("Content-Type"), want) && strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
		if want == "" && w.Code != 404 || want != "" && !served {
			t.Errorf("%s gives %d and %v", path, w.Code, w.Header())
		}
	}
}

func TestEveryExampleGivesRowsOnTheDemo(t *testing.T) {
	t.Parallel()
	d := openDB(t)
	feed, err := console.Demo(t.Context(), d)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var feeding sync.WaitGroup
	feeding.Go(func() { err = feed(ctx) })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if !slices.ContainsFunc(d.Status().Views, func(v db.ViewStatus) bool { return v.Rows == 0 }) {
			break
		}
	}
	stop()
	if feeding.Wait(); err != nil {
		t.Fatal(err)
	}
	for _, e := range slices.Concat(console.DemoExamples(), console.Examples()) {
		var out strings.Builder
		err := d.Session(engine.Config{}).Run(t.Context(), strings.Replace(e.SQL, "SUBSCRIBE", "SELECT * FROM", 1), engine.Encode(&out, "jsonl"))
		if err != nil || out.Len() == 0 {
			t.Errorf("%s gives %v, and %d bytes", e.Title, err, out.Len())
		}
	}
}

// markup would run a script, were it ever taken for HTML.
const markup = `</script><img src=x onerror=window.hit=1><!--`

func TestInChromium(t *testing.T) {
	t.Parallel()
	p := openPage(t)
	p.step("signing in", signIn)
	p.step("editor", edit)
	p.step("charts", charts)
	p.step("markup stays text", markupStaysText)
	p.step("download", download)
	p.step("100,000 rows", manyRows)
	p.step("1,000 updates a second", manyUpdates)
	p.step("objects", objects)
	p.step("narrow and dark", narrowAndDark)
	p.step("report", report)
}

func signIn(p *page) {
	link := p.url + "/#signin=" + p.api.SignInToken()
	p.do(chromedp.Navigate(link))
	p.until(`$(".result canvas") && !location.href.includes("signin")`)
	p.exec(`$("#leave").click()`)
	p.until(`$("#password")`)
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
	p.until(`text(".problem").includes("has been used")`)
	p.do(chromedp.KeyEvent("wrong\r"))
	p.until(`text(".problem").includes("wrong")`)
	p.exec(`$("#password").value = "pässword"; press("Sign in")`)
	p.until(`$("#sql") && !JSON.stringify([localStorage, sessionStorage, document.cookie]).includes("ssword")`)
}

func edit(p *page) {
	p.sql("CREATE STREAM readings (time TIMESTAMP, sensor TEXT, n BIGINT)")
	p.submit("run", "SELECT 'é語', nope")
	p.until(`text("mark") === "nope" && text(".problem").includes("there is no column nope") && text("#side").includes("readings")`)
	p.submit("follow", "SELECT nope FROM readings;")
	p.until(`text("mark") === "nope"`)
	p.submit("follow", "SELECT 'é;' AS a; /* ; */ SELECT nope2 FROM readings; -- the end;")
	p.until(`text("mark") === "nope2"`)
	p.submit("explain", "DROP STREAM readings; SELECT 1")
	p.until(`text(".problem").includes("Plan takes one query")`)
	p.submit("explain", "SET time_zone = 'Asia/Tokyo'; SUBSCRIBE (SELECT count(*) FROM readings); -- a;")
	p.until(`text(".plan").includes("changes")`)
	p.submit("follow", "SET time_zone = 'Asia/Tokyo';\nSELECT * FROM readings -- all\n; -- of them")
	p.until(`$(".status").dataset.state === "live"`)
	p.exec(`$("#sql").value = ""; $("#sql").focus()`)
	p.do(chromedp.KeyEvent("sel\t count(*) FROM rea\t WHERE sen"))
	p.until(`text("[role=option][aria-selected=true]") === "sensorTEXT"`)
	p.do(chromedp.KeyEvent("\t = 'sel'"), chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	p.until(`$("#sql").value === "SELECT count(*) FROM readings WHERE sensor = 'sel'" && text("tbody td") === "0"`)
	p.do(chromedp.KeyEvent("\t"))
	p.until(`document.activeElement.id === "run"`)
	p.submit("run", "SELECT 9007199254740993 AS n, 1.50 AS d, NULL AS x, 'a' AS s, 'b' AS t")
	p.until(`all("tbody td").map((td) => td.textContent).join() === "9007199254740993,1.50,NULL,a,b,"`)
}

func charts(p *page) {
	const flows, baskets = " FROM read('gen://flows', rows => 5000)", " FROM read('gen://baskets', rows => 2000)"
	for query, drawn := range map[string]string{
		"SELECT window_end, count(*) AS n, 900 AS lower, 1100 AS upper" + flows + " [EVERY 1 SECOND]": `$("canvas") && all(".u-legend .bound").length === 2`,
		"SELECT frequent_items(dst, top => 7, error => 0.01)" + flows:                                 `all(".bar").length === 7`,
		"SELECT histogram(packets, buckets => 5)" + flows:                                             `all(".histogram i").length === 5`,
		"SELECT 'g' AS k, histogram(packets, buckets => 2)" + flows + " GROUP BY k":                   `all(".name").length === 2 && text(".name").startsWith("g1 to ")`,
		"SELECT kmeans(ROW(packets, bytes), k => 3)" + flows:                                          `all(".reach").length === 3`,
		"SELECT frequent_itemsets(items, top => 4, min_size => 2, max_size => 2)" + baskets:           `all(".bars .chip").length === 8`,
		"SELECT association_rules(items, support => 0.02, confidence => 0.5)" + baskets + " LIMIT 2":  `all(".arrow").length === 2`,
	} {
		p.submit("run", query)
		p.until("%s", drawn)
	}
}

const markupQuery = `SELECT * FROM (VALUES ('` + markup + `', 1), ('b', 2)) v("` + markup + `", "<b>");
	SELECT ['` + markup + `'] AS itemset, 1 AS count;
	SELECT * FROM (VALUES (1, '` + markup + `', 1), (2, '` + markup + `', 2)) v(window_end, k, n)`

func (p *page) showsMarkupAsText() {
	p.Helper()
	p.until(`text(".bars .name") === %q && text(".bars .chip") === %[1]q && text(".u-legend").includes(%[1]q)`, markup)
	p.exec(`press("Table")`)
	p.until(`text("th") === %q && text("tbody td") === %[1]q && !$("main img, main b") && !window.hit`, markup)
}

func markupStaysText(p *page) {
	p.submit("run", markupQuery)
	p.showsMarkupAsText()
}

// What the page saves is what the server would write.
func download(p *page) {
	const query = `SELECT s AS "=name", -1.50 AS d, -9007199254740993 AS n, s IS NULL AS b, DATE '2026-03-01' AS day, [s] AS list FROM (VALUES
		('=1+1'), (' @x'), ('"+y'), ('a;-b'), ('a;' || chr(9) || ' ＝c'), ('l' || chr(10) || '+m'), ('a-b, "é"'), (''), (NULL)) v(s)`
	var want strings.Builder
	if err := engine.NewSession(engine.Config{}).Run(p.Context(), query, engine.Encode(&want, "spreadsheet")); err != nil {
		p.Fatal(err)
	}
	dir := p.TempDir()
	p.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir})
		return err
	}))
	p.submit("run", query)
	p.until(`text(".count") === "9 rows"`)
	p.exec(`press("Download")`)
	got, err := os.ReadFile(filepath.Join(dir, "result.csv"))
	for deadline := time.Now().Add(time.Minute); len(got) == 0 && time.Now().Before(deadline); got, err = os.ReadFile(filepath.Join(dir, "result.csv")) {
		time.Sleep(10 * time.Millisecond)
	}
	if string(got) != want.String() {
		p.Errorf("got %v and\n%s\nwant\n%s", err, got, &want)
	}
}

func manyRows(p *page) {
	defer p.watchTasks()()
	p.submit("run", "SELECT row_number, * FROM read('gen://flows', rows => 100000)")
	p.until(`text(".count") === "100,000 rows" && $(".status").dataset.state === "done"`)
	p.exec(`$(".grid").scrollTop = 1e9`)
	p.until(`text("tbody tr:last-child td") === "99999" && all("tr").length < 100`)
}

func manyUpdates(p *page) {
	defer p.watchTasks()()
	p.submit("follow", "SELECT router, count(*) AS n FROM read('gen://flows', rate => 1000) GROUP BY router EMIT SNAPSHOT")
	p.until(`$(".bar") && $(".status").dataset.state === "live"`)
	p.exec(`window.draws = 0; new MutationObserver(() => draws++).observe($("figure"), {childList: true}); $("#sql").focus()`)
	p.do(chromedp.KeyEvent(" -- typed"))
	p.until(`$("#sql").value.endsWith("typed") && draws < 500 && all(".figure").reduce((n, f) => n + Number(f.textContent.replace(",", "")), 0) > 1500`)
	p.do(chromedp.KeyEvent(kb.Escape))
	p.until(`$(".status").dataset.state === "stopped"`)
}

func objects(p *page) {
	name := `"` + markup + `"`
	p.sql(`CREATE MATERIALIZED VIEW ` + name + ` AS SELECT sensor, sum(n) AS n FROM readings GROUP BY sensor;
		CREATE CUBE past WITH (grain => '1 minute') AS SELECT sensor, sum(n), count(*) FROM readings GROUP BY ROLLUP (sensor);
		INSERT INTO readings VALUES (now() - INTERVAL 20 MINUTE, 'a', 1), (now(), 'b', 2)`)
	p.submit("run", "SUBSCRIBE "+name)
	p.until(`all(".figure").map((f) => f.textContent).sort().join() === "1,2"`)
	p.sql("INSERT INTO readings VALUES (now(), 'b', 5)")
	p.until(`all(".figure").map((f) => f.textContent).sort().join() === "1,7"`)
	p.do(chromedp.KeyEvent(kb.Escape), chromedp.Click(`a[href="#/status"]`))
	p.until(`text("[aria-label=Streams] td") === "readings" && text("[aria-label=Views]").includes("running") && text("#side").includes("past")`)
	p.exec(`window.site = (row, name) => all("[aria-label=Sites] tbody tr")[row].cells[all("[aria-label=Sites] th").findIndex((th) => th.textContent === name)].textContent`)
	p.until(`site(0, "rows a second") === "–" && site(0, "lag") === "–" && parseFloat(site(1, "rows a second")) > 0 && site(1, "lag") === "250 ms"`)
	p.sql(`CREATE MATERIALIZED VIEW broken AS SELECT sum(sensor::BIGINT) FROM readings`)
	p.until(`text(".trouble").includes("cannot convert")`)
	p.exec(`all("[aria-label=Views] a").find((a) => a.textContent === %q).click()`, markup)
	p.until(`text("h1") === %q && text(".plan").includes("readings") && text(".plan").includes("changes") && text(".facts").includes("lag") && !window.hit`, markup)
	p.exec(`location.hash = "#/object/past"`)
	p.until(`all(".figure").map((f) => f.textContent).join() === "1,7"`)
	p.exec(`press("Last 5 minutes")`)
	p.until(`all(".figure").map((f) => f.textContent).join() === "7"`)
}

func narrowAndDark(p *page) {
	p.do(chromedp.EmulateViewport(360, 700))
	p.exec(`window.before = getComputedStyle(document.body).backgroundColor; $("#theme").click()`)
	for hash, shown := range map[string]string{"#/": "#sql", "#/status": ".listing", "#/object/past": ".bar"} {
		p.exec(`location.hash = %q`, hash)
		p.until(`$(%q) && document.documentElement.scrollWidth <= 360 && getComputedStyle(document.body).backgroundColor !== before`, shown)
	}
}

func report(p *page) {
	var text strings.Builder
	r, err := console.NewReport(&text, markup, markupQuery)
	if err != nil {
		p.Fatal(err)
	}
	path := filepath.Join(p.TempDir(), "report.html")
	err = errors.Join(engine.NewSession(engine.Config{}).Run(p.Context(), markupQuery, r.Output), r.Close())
	if err = errors.Join(err, os.WriteFile(path, fmt.Append(nil, &text), 0o600)); err != nil {
		p.Fatal(err)
	}
	p.do(chromedp.Navigate("file://" + filepath.ToSlash(path)))
	p.showsMarkupAsText()
	p.until(`document.title === %q && !performance.getEntriesByType("resource").length`, markup)
}
