package pgwire

import (
	"bufio"
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func (f *fixture) psql(args ...string) *exec.Cmd {
	if _, err := exec.LookPath("psql"); err != nil {
		f.t.Skip("psql is not on the path")
	}
	cmd := exec.CommandContext(f.t.Context(), "psql", append([]string{"-X", "-v", "ON_ERROR_STOP=1", f.dsn("client_encoding=UTF8")}, args...)...)
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	return cmd
}

func TestPsql(t *testing.T) {
	f := serve(t, Options{})
	f.connect("", `CREATE TABLE t (id BIGINT PRIMARY KEY, price DECIMAL(18,2), tags TEXT[]); CREATE STREAM "Big s" (ts TIMESTAMP);
		CREATE VIEW v AS SELECT id FROM t; CREATE MATERIALIZED VIEW m AS SELECT count(*) AS n FROM "Big s"`)
	for _, test := range []struct{ script, want string }{
		{`\d`, "public|Big s|table|riffle\npublic|m|materialized view|riffle\npublic|t|table|riffle\n"},
		{`\dtS`, "pg_catalog|riffle_views|table|riffle\n"},
		{`\dt t`, "public|t|table|riffle\n"},
		{`\dt+ "Big s"`, "|stream\n"},
		{`\dv`, "public|v|view|riffle\n"},
		{`\dm`, "public|m|materialized view|riffle\n"},
		{`\di`, "public|t_pkey|index|riffle|t\n"},
		{`\d t`, "id|bigint||not null|\nprice|numeric(18,2)|||\ntags|text[]|||\n"},
		{"\\t off\n\\a\n\\d+ public.t", `"t_pkey" PRIMARY KEY, hash (id)`},
		{"\\t off\n\\a\n\\d+ v", "CREATE VIEW v AS SELECT id FROM t"},
		{`\d+ m`, "n|bigint|"},
		{`\d "Big s"`, "ts|timestamp with time zone|"},
		{`\l+`, "riffle|riffle|UTF8|"},
		{"\\df\n\\dx\n\\du\n\\dn", "public|riffle\n"},
		{"SELECT table_type FROM information_schema.tables WHERE tables.table_name = 'v'", "VIEW\n"},
		{"SELECT column_name, data_type, is_nullable FROM information_schema.columns c WHERE c.table_name = 't' ORDER BY ordinal_position",
			"id|bigint|NO\nprice|numeric|YES\ntags|ARRAY|YES\n"},
		{"\\copy t from stdin csv\n1,2.5,\"{a,b}\"\n\\.\n\\copy t to stdout", "COPY 1\n1\t2.50\t{a,b}\n"},
		{"\\set FETCH_COUNT 2\nSELECT range FROM range(5)", "0\n1\n2\n3\n4\n"},
	} {
		cmd := f.psql("-At")
		cmd.Stdin = strings.NewReader(test.script)
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), test.want) {
			t.Errorf("%s: %v\n%s\nwant in it\n%s", test.script, err, out, test.want)
		}
	}
}

func TestPsqlFetchesAnEndlessResult(t *testing.T) {
	f := serve(t, Options{})
	c := f.connect("", "CREATE STREAM s (a TEXT)")
	cmd := f.psql("--csv", "-t", "-v", "FETCH_COUNT=1", "-c", "SELECT a FROM s EMIT INSERTS")
	out, err := cmd.StdoutPipe()
	check(t, cmp.Or(err, cmd.Start()))
	lines := bufio.NewScanner(out)
	for _, word := range []string{"one", "two"} {
		if c.do("INSERT INTO s VALUES ($1)", word); !lines.Scan() || lines.Text() != word {
			t.Errorf("got %q, want %s", lines.Text(), word)
		}
	}
	check(t, cmd.Process.Kill())
	_ = cmd.Wait()
	eventually(t, "psql's connection is gone", func() bool { return f.Connections() == 1 })
}

func TestPsqlIsToldHowToSeeASubscription(t *testing.T) {
	f := serve(t, Options{})
	f.connect("", "CREATE STREAM s (a TEXT)")
	cmd := f.psql("-c", "SUBSCRIBE s")
	notices, err := cmd.StderrPipe()
	check(t, cmp.Or(err, cmd.Start()))
	if line, err := bufio.NewReader(notices).ReadString('\n'); !strings.Contains(line, "COPY (...) TO STDOUT") {
		t.Errorf("got %q, %v", line, err)
	}
	check(t, cmd.Process.Kill())
	_ = cmd.Wait()
}

func TestPsycopg(t *testing.T) {
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.Command(python, "-c", "import psycopg").Run() == nil {
			if out, err := exec.Command(python, "testdata/psycopg_client.py", serve(t, Options{}).dsn("")).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
			return
		}
	}
	t.Skip("python3 has no psycopg")
}
