package httpapi

import (
	"bytes"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/store/storetest"
)

const push = "POST /v1/streams/s"

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return packed.String()
}

func zstded(text string) string {
	return string(must(zstd.NewWriter(nil)).EncodeAll([]byte(text), nil))
}

func TestPush(t *testing.T) {
	f := start(t, Options{})
	f.query("CREATE STREAM s (n BIGINT, t TEXT); CREATE TABLE k (n BIGINT PRIMARY KEY)", "")
	const one = `\A\{"rows":1\}\n\z`
	f.expect(200, one, push, "t,n\na,1\n")
	f.expect(200, one, push, `{"n": 2, "t": "b"}`, "Content-Type: application/json")
	f.expect(200, one, push, gzipped("n,t\n3,c\n"), "Content-Encoding: gzip", "Content-Type: text/csv")
	f.expect(200, one, push, zstded(`{"n": 4}`))
	f.expect(200, one, push+"?format=csv&header=false&delimiter=%3B", "5;e\n")
	f.expect(200, one, push, "n,t\n6,f\n", "Idempotency-Key: k")
	f.expect(200, one, push, "n,t\n6,f\n", "Idempotency-Key: k")
	f.expect(409, "key", push, "n,t\n7,g\n", "Idempotency-Key: k")
	f.expect(200, `"rows":0`, push, "")
	f.query("SELECT * FROM s", "n,t\n1,a\n2,b\n3,c\n4,\n5,e\n6,f\n")
	f.expect(200, one, "POST /v1/streams/k", "n\n1\n")
	f.expect(409, "", "POST /v1/streams/k", "n\n1\n")
}

func TestAFormGivesTheRowsOfItsFile(t *testing.T) {
	f := start(t, Options{})
	f.query("CREATE STREAM s (t TEXT)", "")
	const form, end = "Content-Type: multipart/form-data; boundary=B", "--B--\r\n"
	file := func(rows string) string {
		return "--B\r\nContent-Disposition: form-data; name=file; filename=a\r\n\r\n" + rows + "\r\n"
	}
	f.expect(200, `"rows":2`, push, file("t\na\nb\n")+end, form)
	f.expect(200, `"rows":1`, push, file(gzipped("t\nc\n"))+end, form)
	for _, body := range []string{"", file("x\n"), file("x\n") + file("y\n") + end, strings.Replace(file("x")+end, "; filename=a", "", 1)} {
		f.expect(400, "one whole file", push, body, form)
	}
	f.query("SELECT * FROM s", "t\na\nb\nc\n")
}

func TestLinesThatCurlHasJoinedAreRefused(t *testing.T) {
	f := start(t, Options{})
	f.query("CREATE STREAM s (t TEXT)", "")
	const curl = "Content-Type: application/x-www-form-urlencoded"
	for _, body := range []string{"tab", "t,u1,2", strings.Repeat("ab", 100_000)} {
		f.expect(400, "--data-binary", push, body, curl)
	}
	for _, body := range []string{"", "a\n", "t\nb", ` [{"t": "c"},{"t": "d"}]`, gzipped("e\n")} {
		f.expect(200, "", push, body, curl)
	}
	f.expect(200, "", push, "f", "Content-Type: text/csv")
	f.expect(200, "", push, f.expect(200, "", "POST /v1/sql?format=parquet", "SELECT 'g' AS t"), curl)
	f.query("SELECT * FROM s", "t\na\nb\nc\nd\ne\nf\ng\n")
}

func TestABadPushIsRefusedWhole(t *testing.T) {
	f := start(t, Options{MaxBody: 1 << 20})
	f.query("CREATE STREAM s (n BIGINT); CREATE VIEW v AS SELECT 1", "")
	good, huge := "n\n"+strings.Repeat("123\n", 100_000), "n\n"+strings.Repeat("123\n", 300_000)
	f.expect(400, `line 100002, column 1 \(n\): .*is not a valid BIGINT`, push, good+"x\n")
	f.expect(400, "line 100002", push+"?on_error=stop", good+"x\n")
	f.expect(400, "line 2", push, "{\"n\": 1}\n{\"n\": \n")
	f.expect(400, "unknown option", push+"?heder=true", good)
	f.expect(400, "cut short", push, strings.TrimSuffix(gzipped(good), gzipped(good)[len(gzipped(good))-4:]))
	f.expect(400, "cut short", push, zstded(good)[:30])
	f.expect(400, "twice", push, gzipped(zstded(huge)))
	f.expect(413, "unpacked", push, gzipped(huge))
	f.expect(413, "unpacked", push, zstded(huge))
	f.expect(415, "gzip or zstd", push, good, "Content-Encoding: br")
	f.expect(400, "255", push, good, "Idempotency-Key: "+strings.Repeat("k", 256))
	f.expect(404, "", "POST /v1/streams/nope", "n\n1\n")
	f.expect(400, "", "POST /v1/streams/v", "n\n1\n")
	for _, cut := range []string{"Content-Length: 2000000\r\n\r\n", "Content-Length: 99\r\n\r\nn\n1\n2\n", "Transfer-Encoding: chunked\r\n\r\n6\r\nn\n1\n2\n\r\n"} {
		c := f.dial(push + "$" + cut)
		must(0, c.(interface{ CloseWrite() error }).CloseWrite())
		if answer, _ := io.ReadAll(c); !bytes.HasPrefix(answer, []byte("HTTP/1.1 4")) {
			t.Errorf("%q gets %q", cut, answer)
		}
	}
	f.query("SELECT count(*) AS n FROM s", "n\n0\n")
}

func TestAClientThatSendsAllBeforeItListensHearsTheReason(t *testing.T) {
	f := start(t, Options{})
	f.query("CREATE STREAM s (n BIGINT)", "")
	body := strings.Repeat("123\n", 4<<20)
	c := f.dial(push + "?heder=true$Connection: close\r\nContent-Length: " + strconv.Itoa(len(body)) + "\r\n\r\n")
	must(io.WriteString(c, body))
	if answer, _ := io.ReadAll(c); !bytes.Contains(answer, []byte("unknown option")) {
		t.Errorf("got %q", answer)
	}
}

func TestAFailingDiskIsNotThePushersFault(t *testing.T) {
	fs := storetest.New(1)
	f := start(t, Options{DB: must(db.Open(db.Options{FS: fs}))})
	f.query("CREATE STREAM s (n BIGINT)", "")
	fs.Inject(storetest.Fill, 0)
	f.expect(503, "", push, "n\n1\n")
	f.expect(503, "", "POST /v1/sql", "INSERT INTO s VALUES (1)")
	fs.Heal()
	f.expect(200, "", push, "n\n2\n")
	f.expect(200, "ok", "GET /healthz", "")
	f.query("SELECT * FROM s", "n\n2\n")
	fs.Inject(storetest.FailSync, 0)
	f.expect(503, "", push, "n\n3\n")
	<-f.DB.Failed()
	f.expect(503, "failed", "GET /healthz", "")
}
