package pgwire

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
)

// serverVersion is the release of PostgreSQL whose protocol and catalog clients may expect.
const serverVersion = "15.0"

// variable is a setting of PostgreSQL's. All other names are the session's.
type variable struct {
	name, value string
	// accepts has the prefixes, in lower case, of the values that it may be set to. "" is any.
	accepts  []string
	fixed    bool // the values that it accepts all mean the same
	reported bool // the client is told of it without asking
}

func variables() []variable {
	anything, off := []string{""}, []string{"off", "false", "0"}
	return []variable{
		{name: "application_name", accepts: anything, reported: true},
		{name: "bytea_output", value: "hex", accepts: []string{"hex"}, fixed: true},
		{name: "client_encoding", value: "UTF8", accepts: []string{"utf8", "utf-8", "'utf-8'", "unicode", "sql_ascii"}, fixed: true, reported: true},
		{name: "client_min_messages", value: "notice", accepts: []string{"debug", "log", "notice", "warning", "error"}},
		{name: "DateStyle", value: "ISO, MDY", accepts: []string{"iso"}, fixed: true, reported: true},
		{name: "default_transaction_isolation", value: "read committed", accepts: []string{"read "}, fixed: true},
		{name: "default_transaction_read_only", value: "off", accepts: off, fixed: true, reported: true},
		{name: "extra_float_digits", value: "1", accepts: []string{"1", "2", "3"}},
		{name: "idle_in_transaction_session_timeout", value: "0", accepts: []string{"0"}, fixed: true},
		{name: "in_hot_standby", value: "off", reported: true},
		{name: "integer_datetimes", value: "on", reported: true},
		{name: "IntervalStyle", value: "postgres", accepts: []string{"postgres"}, fixed: true, reported: true},
		{name: "is_superuser", value: "on", reported: true},
		{name: "lock_timeout", value: "0", accepts: anything},
		{name: "max_identifier_length", value: "63"},
		{name: "search_path", value: "public", accepts: anything},
		{name: "server_encoding", value: "UTF8", reported: true},
		{name: "server_version", value: serverVersion, reported: true},
		{name: "server_version_num", value: "150000"},
		{name: "session_authorization", value: user, reported: true},
		{name: "standard_conforming_strings", value: "on", accepts: []string{"on", "true", "1"}, fixed: true, reported: true},
		{name: "statement_timeout", value: "0", accepts: anything},
		{name: "synchronous_commit", value: "on", accepts: anything, fixed: true},
		{name: "transaction_isolation", value: "read committed", accepts: []string{"read "}, fixed: true},
		{name: "transaction_read_only", value: "off", accepts: off, fixed: true},
	}
}

func variableNamed(name string) (variable, bool) {
	for _, v := range variables() {
		if strings.EqualFold(v.name, name) {
			return v, true
		}
	}
	return variable{}, false
}

// settings are the values that a client has set, by name in lower case.
type settings struct {
	values  map[string]string
	initial map[string]string // those that it connected with, to which RESET returns
	outer   map[string]string // those that hold once the transaction ends; nil without SET LOCAL
	told    map[string]string // what it has been told, by the name that it was told
	changed bool              // since it was last told

	database string
	timeout  time.Duration
}

func (s *settings) get(v variable) string {
	if value, ok := s.values[strings.ToLower(v.name)]; ok && !v.fixed {
		return value
	}
	return v.value
}

func (s *settings) quiet() bool {
	level := strings.ToLower(s.values["client_min_messages"])
	return level == "warning" || level == "error"
}

// configure makes the session, with the settings that a client connects with.
func (c *conn) configure(parameters map[string]string) error {
	c.settings = settings{database: cmp.Or(parameters["database"], user), initial: map[string]string{}, told: map[string]string{}}
	for option := range strings.FieldsSeq(parameters["options"]) {
		if name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(option, "--"), "-c"), "="); ok {
			parameters[name] = value
		}
	}
	for name, value := range parameters {
		if name != "user" && name != "database" && name != "options" {
			c.settings.initial[engine.SettingName(name)] = value
		}
	}
	if err := c.restore(c.settings.initial); err != nil {
		return classify(err)
	}
	return nil
}

// restore starts a new session that has these values, and defaults for the rest.
func (c *conn) restore(values map[string]string) error {
	c.session = c.options.NewSession(engine.Config{
		Notice: c.notify,
		Reject: func(r connect.Reject) { c.notify("a row was set aside: " + r.Reason.Error()) },
	})
	c.settings.values, c.settings.timeout, c.settings.changed = map[string]string{}, 0, true
	for name, value := range values {
		if err := c.set(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) set(name, value string) error {
	v, known := variableNamed(name)
	switch {
	case !known:
		if err := c.session.Set(name, value); err != nil {
			return failf(codeOf(err.Error(), invalidValue), "%v", err)
		}
	case !slices.ContainsFunc(v.accepts, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(value), prefix) }):
		return failf(invalidValue, "%s cannot be %q", v.name, value).hintf("leave it as %q", v.value)
	case name == "statement_timeout":
		text := strings.Replace(strings.ReplaceAll(value, " ", ""), "min", "m", 1)
		if _, err := strconv.Atoi(text); err == nil {
			text += "ms"
		}
		timeout, err := time.ParseDuration(text)
		if err != nil || timeout < 0 {
			return failf(invalidValue, "statement_timeout cannot be %q", value).hintf("give milliseconds, or a length such as '30s'")
		}
		c.settings.timeout = timeout
	}
	c.settings.values[name], c.settings.changed = value, true
	return nil
}

func (c *conn) reset(name string) error {
	values := maps.Clone(c.settings.values)
	if delete(values, name); c.settings.initial[name] != "" {
		values[name] = c.settings.initial[name]
	}
	return c.restore(values)
}

func (c *conn) dropLocalSettings() error {
	outer := c.settings.outer
	if c.settings.outer = nil; outer == nil {
		return nil
	}
	return c.restore(outer)
}

// reportSettings tells the client of the values that it follows, where they have changed.
func (c *conn) reportSettings() {
	s := &c.settings
	if !s.changed {
		return
	}
	s.changed = false
	for _, v := range append(variables(), variable{name: "TimeZone", value: c.session.Zone().String(), fixed: true, reported: true}) {
		if told, ok := s.told[v.name]; v.reported && (!ok || told != s.get(v)) {
			s.told[v.name] = s.get(v)
			c.send(&pgproto3.ParameterStatus{Name: v.name, Value: cString(s.get(v))})
		}
	}
}

func readSettingName(w *words) string {
	switch {
	case w.accept("time", "zone"):
		return "time_zone"
	case w.accept("names"):
		return "client_encoding"
	}
	return engine.SettingName(w.name())
}

func readSet(w *words) func(*conn) (string, error) {
	if w.at("transaction") || w.accept("session", "characteristics", "as") {
		lasting := w.i > 1
		w.expect("transaction")
		readOnly := readModes(w)
		return func(c *conn) (string, error) {
			if readOnly && lasting {
				return "", failf(notSupported, "a read-only session is not supported").hintf("use BEGIN READ ONLY")
			}
			c.tx.readOnly = c.tx.open && (c.tx.readOnly || readOnly)
			return "SET", nil
		}
	}
	local := w.any("session", "local") == "local"
	name := readSettingName(w)
	w.any("=", "to")
	reset := w.any("default", "local") != ""
	var value strings.Builder
	if !reset && w.done() {
		w.fail("a value")
	}
	for ; !reset && !w.done(); w.i++ {
		if value.WriteString(w.tokens[w.i].Text); w.at(",") {
			value.WriteString(" ")
		}
	}
	return func(c *conn) (string, error) {
		s := &c.settings
		if local && !c.tx.open {
			return "SET", nil // it would last to the end of this statement
		} else if local && s.outer == nil {
			s.outer = maps.Clone(s.values)
		}
		if reset {
			return "SET", c.reset(name)
		}
		err := c.set(name, value.String())
		if err == nil && !local && s.outer != nil {
			s.outer[name] = value.String()
		}
		return "SET", err
	}
}

func readReset(w *words) func(*conn) (string, error) {
	if w.accept("all") {
		return func(c *conn) (string, error) { return "RESET", c.restore(c.settings.initial) }
	}
	name := readSettingName(w)
	return func(c *conn) (string, error) { return "RESET", c.reset(name) }
}
