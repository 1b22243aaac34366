package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
)

// postgres keeps a table in step with a result, exactly once: the transaction that
// changes the rows also records, in the table riffle_positions, the last part that it had.
type postgres struct {
	connect.Outflow
	config *pgconn.Config
	name   string // of the table, as the user wrote it
	key    []int

	conn  *pgconn.PgConn
	table pgTable
}

func openPostgres(e *endpoint, out connect.Outflow) connect.Destination {
	rest, query, _ := strings.Cut(e.rest, "?")
	if strings.Contains(query, "@") {
		e.failf("write a ? in a password as %%3F")
		return nil
	}
	e.rest = rest
	e.locate("5432")
	e.secure(false)
	p := &postgres{Outflow: out, name: e.text("table", ""), key: e.columns("key", out)}
	if p.name == "" {
		e.failf("name the table, as in WITH (table => 'totals', key => 'id')")
	} else if out.Changes && slices.Contains(p.key, 0) {
		e.badOption("key", "the sign of a change is not stored, so it cannot be in the key")
	}
	p.config = postgresConfig(e, query)
	return p
}

// postgresConfig follows libpq, but under a guard takes nothing of the server's own: no
// password, certificate or service from its environment or its home folder.
func postgresConfig(e *endpoint, query string) *pgconn.Config {
	parameters, err := url.ParseQuery(query)
	for name := range parameters {
		if !slices.Contains([]string{"sslmode", "channel_binding", "application_name", "options", "target_session_attrs"}, name) {
			err = errors.New("unknown")
		}
	}
	if err != nil {
		e.failf("after the ? may come sslmode, channel_binding, application_name, options and target_session_attrs; give the rest as options")
		return nil
	}
	if e.tls != nil {
		parameters.Set("sslmode", "verify-full")
	}
	if e.guard != nil {
		parameters.Set("passfile", os.DevNull)
	}
	user, password := e.text("user", e.user), e.text("password", e.password)
	uri := url.URL{Scheme: "postgres", Host: strings.Join(e.hosts, ","), Path: "/" + e.path, RawQuery: strings.ReplaceAll(parameters.Encode(), "+", "%20")}
	if user != "" {
		uri.User = url.User(user)
	}
	config, err := pgconn.ParseConfig(uri.String())
	if err != nil {
		e.failf("%w", cmp.Or(errors.Unwrap(err), errors.New("it is not a valid URI for PostgreSQL")))
		return nil
	}
	if password != "" || e.guard != nil {
		config.Password = password
	}
	for _, host := range append(config.Fallbacks, &pgconn.FallbackConfig{TLSConfig: config.TLSConfig}) {
		if c := host.TLSConfig; c != nil && e.tls != nil {
			c.RootCAs, c.Certificates = e.tls.RootCAs, e.tls.Certificates
		} else if c != nil && e.guard != nil {
			c.Certificates = nil
		}
	}
	// The guard wants the name, and looks it up itself.
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	config.DialFunc, config.ConnectTimeout = e.guard.Dial, patience
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "riffle")
	return config
}

// query runs a statement whose parameters and results are text.
func (p *postgres) query(ctx context.Context, statement string, parameters ...string) ([][][]byte, error) {
	values := make([][]byte, len(parameters))
	for i, parameter := range parameters {
		values[i] = []byte(parameter)
	}
	ctx, cancel := context.WithTimeout(ctx, 30*patience)
	defer cancel()
	result := p.conn.ExecParams(ctx, statement, values, nil, nil, nil).Read()
	// These classes are bad data, a broken constraint, and a mistake in the statement or the rights.
	if refused, ok := errors.AsType[*pgconn.PgError](result.Err); ok && slices.Contains([]string{"22", "23", "42"}, refused.Code[:min(len(refused.Code), 2)]) {
		return nil, &connect.Refusal{Err: result.Err, Final: true}
	}
	return result.Rows, result.Err
}

func (p *postgres) exec(ctx context.Context, statement string, parameters ...string) error {
	_, err := p.query(ctx, statement, parameters...)
	return err
}

func (p *postgres) Prepare(ctx context.Context, _ []byte) (_ []byte, err error) {
	if p.conn, err = pgconn.ConnectConfig(ctx, p.config); err != nil {
		return nil, err
	}
	// Sinks take turns, since two that make the same table at once would clash.
	if err := cmp.Or(p.exec(ctx, "BEGIN"), p.exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('riffle_positions'))")); err != nil {
		return nil, err
	}
	if err := p.ensure(ctx, "riffle_positions", "sink text PRIMARY KEY, seq bigint NOT NULL"); err != nil {
		return nil, err
	}
	if err := p.describe(ctx); err != nil {
		return nil, err
	}
	return nil, cmp.Or(p.exec(ctx, "INSERT INTO riffle_positions VALUES ($1, 0) ON CONFLICT DO NOTHING", p.ID), p.exec(ctx, "COMMIT"))
}

// ensure makes a table unless it is there, which needs no right to make one.
func (p *postgres) ensure(ctx context.Context, name, columns string) error {
	rows, err := p.query(ctx, "SELECT string_agg(quote_ident(part), '.') FROM unnest(parse_ident($1)) part HAVING to_regclass($1) IS NULL", name)
	if err != nil || len(rows) == 0 {
		return err
	}
	return p.exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", rows[0][0], columns))
}

func (p *postgres) Deliver(ctx context.Context, parts []connect.Part) ([]byte, error) {
	if err := p.exec(ctx, "BEGIN"); err != nil {
		return nil, err
	}
	rows, err := p.query(ctx, "SELECT seq FROM riffle_positions WHERE sink = $1 FOR UPDATE", p.ID)
	if err != nil {
		return nil, err
	} else if len(rows) != 1 {
		return nil, errors.New("the sink's row in riffle_positions is gone")
	}
	had, _ := strconv.ParseInt(string(rows[0][0]), 10, 64)
	if first := slices.IndexFunc(parts, func(part connect.Part) bool { return part.Seq > had }); first >= 0 {
		if err := p.apply(ctx, parts[first:]); err != nil {
			return nil, err
		}
		err = p.exec(ctx, "UPDATE riffle_positions SET seq = $2 WHERE sink = $1", p.ID, strconv.FormatInt(parts[len(parts)-1].Seq, 10))
	}
	if err != nil {
		return nil, err
	}
	return nil, p.exec(ctx, "COMMIT")
}

func (p *postgres) Close(forget bool) error {
	conn := p.conn
	if conn == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience/5)
	defer cancel()
	if forget {
		_ = p.exec(ctx, "DELETE FROM riffle_positions WHERE sink = $1", p.ID) // one row left does no harm
	}
	p.conn = nil
	return conn.Close(ctx)
}

// stored returns the fields that go into the table.
func (p *postgres) stored() []batch.Field {
	if p.Changes {
		return p.Fields[1:]
	}
	return p.Fields
}
