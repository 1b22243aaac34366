package pgwire

import (
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
)

// The numbers of things of which there is one.
const (
	ownerOID   = 10
	catalogOID = 11
	publicOID  = 2200
)

// catalog shows the objects of one moment as PostgreSQL's system tables do.
type catalog struct {
	database  string
	cursors   []string
	settings  *settings
	relations []relation
}

// relation is an object that has rows. Its primary key's index has the number after its own.
type relation struct {
	engine.Description
	oid  int64
	kind string // as in pg_class
}

func (c *conn) newCatalog() *catalog {
	k := &catalog{database: c.settings.database, settings: &c.settings, cursors: slices.Sorted(maps.Keys(c.portals))}
	for _, d := range c.session.Objects() {
		r := relation{Description: d, kind: "r"}
		switch d.Kind {
		case sql.SinkObject:
			continue
		case sql.ViewObject:
			r.kind = "v"
		case sql.MaterializedViewObject, sql.CubeObject:
			r.kind = "m"
		}
		// The number comes from the name, so that it outlasts other objects' coming and going.
		h := fnv.New32a()
		h.Write([]byte(d.Name.Name))
		r.oid = 16384 + int64(h.Sum32()>>2)*2
		for slices.ContainsFunc(k.relations, func(other relation) bool { return other.oid == r.oid }) {
			r.oid += 2
		}
		k.relations = append(k.relations, r)
	}
	return k
}

func (k *catalog) find(name string) int {
	return slices.IndexFunc(k.relations, func(r relation) bool { return strings.EqualFold(r.Name.Name, name) })
}

// table returns the columns and the rows of a system table, or no columns if there is
// none of the name. A column is TEXT unless it is marked :n for a number, :b for a
// boolean or :a for an array. A row that is short has NULLs for the rest.
func (k *catalog) table(name string) (columns string, rows [][]any) {
	switch name {
	case "pg_namespace":
		return "oid:n nspname nspowner:n nspacl:a", [][]any{{publicOID, "public", ownerOID}, {catalogOID, "pg_catalog", ownerOID}}
	case "pg_database":
		return "oid:n datname datdba:n encoding:n datcollate datctype datlocprovider datistemplate:b datallowconn:b dattablespace:n daticulocale datacl:a",
			[][]any{{1, k.database, ownerOID, 6, "C", "C", "c", false, true, 1663}}
	case "pg_tablespace":
		return "oid:n spcname", [][]any{{1663, "pg_default"}}
	case "pg_roles":
		return "oid:n rolname rolsuper:b rolinherit:b rolcreaterole:b rolcreatedb:b rolcanlogin:b rolconnlimit:n rolreplication:b rolbypassrls:b rolvaliduntil",
			[][]any{{ownerOID, user, true, true, false, false, true, -1, false, false}}
	case "pg_am":
		return "oid:n amname", nil
	case "pg_attrdef":
		return "adrelid:n adnum:n adbin", nil
	case "pg_collation":
		return "oid:n collname", nil
	case "pg_description":
		return "objoid:n classoid:n objsubid:n description", nil
	case "information_schema_schemata":
		return "catalog_name schema_name schema_owner", [][]any{{k.database, "public", user}}
	case "pg_cursors":
		for _, name := range k.cursors {
			if name != "" {
				rows = append(rows, []any{name})
			}
		}
		return "name", rows
	case "pg_settings":
		for _, v := range variables() {
			rows = append(rows, []any{v.name, k.settings.get(v)})
		}
		return "name setting", rows
	case "pg_type":
		for _, p := range pgTypes() {
			rows = append(rows, []any{p.oid, p.name, p.spelled, catalogOID, p.size, "b", 0, p.array, 0, 0, 0, -1, false, ","},
				[]any{p.array, "_" + p.name, p.spelled + "[]", catalogOID, -1, "b", p.oid, 0, 0, 0, 0, -1, false, ","})
		}
		return "oid:n typname spelled typnamespace:n typlen:n typtype typelem:n typarray:n typbasetype:n typrelid:n typcollation:n " +
			"typtypmod:n typnotnull:b typdelim", rows
	}
	columns, each := k.ofRelations(name)
	for _, r := range k.relations {
		if each != nil {
			rows = append(rows, each(r)...)
		}
	}
	return columns, rows
}

// ofRelations is table for those that have rows for each relation.
func (k *catalog) ofRelations(name string) (columns string, each func(relation) [][]any) {
	one := func(kinds string, row func(relation) []any) func(relation) [][]any {
		return func(r relation) [][]any {
			if !strings.Contains(kinds, r.kind) && (kinds != "key" || r.PrimaryKey == nil) {
				return nil
			}
			return [][]any{row(r)}
		}
	}
	defined := func(r relation) []any { return []any{r.schema(), r.Name.Name, user, r.Definition} }
	switch name {
	case "pg_class":
		return "oid:n relname relkind relhasindex:b relnatts:n definition description relnamespace:n relowner:n relam:n reltablespace:n " +
			"reltoastrelid:n reloftype:n relchecks:n relpersistence relreplident relhasrules:b relhastriggers:b relrowsecurity:b " +
			"relforcerowsecurity:b relispartition:b relhassubclass:b reloptions:a relacl:a", relation.classes
	case "pg_attribute":
		return "attrelid:n attname atttypid:n atttypmod:n attnum:n attnotnull:b attisdropped:b atthasdef:b attcollation:n attstattarget:n " +
			"attidentity attgenerated attstorage attcompression", relation.attributes
	case "pg_index":
		return "indexrelid:n indrelid:n indisprimary:b indisunique:b indisvalid:b indisclustered:b indisreplident:b",
			one("key", func(r relation) []any { return []any{r.oid + 1, r.oid, true, true, true, false, false} })
	case "pg_constraint":
		return "oid:n conname definition conrelid:n conindid:n connamespace:n contype condeferrable:b condeferred:b confrelid:n",
			one("key", func(r relation) []any {
				return []any{r.oid + 1, r.keyName(), "PRIMARY KEY " + r.key(), r.oid, r.oid + 1, publicOID, "p", false, false, 0}
			})
	case "pg_tables":
		return "schemaname tablename tableowner definition", one("r", defined)
	case "pg_views":
		return "schemaname viewname viewowner definition", one("v", defined)
	case "pg_matviews":
		return "schemaname matviewname matviewowner definition", one("m", defined)
	case "information_schema_views":
		return "table_catalog table_schema table_name view_definition",
			one("vm", func(r relation) []any { return []any{k.database, r.schema(), r.Name.Name, r.Definition} })
	case "information_schema_tables":
		return "table_catalog table_schema table_name table_type", one("rvm", func(r relation) []any {
			return []any{k.database, r.schema(), r.Name.Name, map[bool]string{true: "BASE TABLE", false: "VIEW"}[r.kind == "r"]}
		})
	case "information_schema_columns":
		return "table_catalog table_schema table_name column_name ordinal_position:n is_nullable data_type udt_name numeric_precision:n " +
			"numeric_scale:n column_default character_maximum_length:n", func(r relation) [][]any { return r.columns(k.database) }
	}
	return "", nil
}

// schema puts riffle's system tables with PostgreSQL's, which psql lists only when asked.
func (r relation) schema() string {
	if strings.HasPrefix(r.Name.Name, "riffle_") {
		return "pg_catalog"
	}
	return "public"
}

func (r relation) keyName() string { return r.Name.Name + "_pkey" }

func (r relation) key() string {
	var names []string
	for _, column := range r.PrimaryKey {
		names = append(names, sql.QuoteName(column.Name))
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func (r relation) classes() [][]any {
	namespace := map[string]int{"public": publicOID, "pg_catalog": catalogOID}[r.schema()]
	usual := []any{namespace, ownerOID, 0, 0, 0, 0, 0, "p", "d", false, false, false, false, false, false}
	rows := [][]any{append([]any{r.oid, r.Name.Name, r.kind, r.PrimaryKey != nil, len(r.Fields), r.Definition, string(r.Kind)}, usual...)}
	if r.PrimaryKey != nil {
		definition := "CREATE UNIQUE INDEX ON " + sql.QuoteName(r.Name.Name) + " USING hash " + r.key()
		rows = append(rows, append([]any{r.oid + 1, r.keyName(), "i", false, len(r.PrimaryKey), definition, nil}, usual...))
	}
	return rows
}

func (r relation) notNull(i int) bool {
	return i < len(r.Columns) && r.Columns[i].NotNull ||
		slices.ContainsFunc(r.PrimaryKey, func(key sql.Ident) bool { return strings.EqualFold(key.Name, r.Fields[i].Name) })
}

func (r relation) attributes() (rows [][]any) {
	for i, f := range r.Fields {
		rows = append(rows, []any{r.oid, f.Name, oidOf(f.Type), modifier(f.Type), i + 1, r.notNull(i), false, false, 0, -1, "", "", "p", ""})
	}
	return rows
}

func (r relation) columns(database string) (rows [][]any) {
	for i, f := range r.Fields {
		p, array := sentAs(f.Type)
		if array {
			p.spelled, p.name = "ARRAY", "_"+p.name
		}
		row := []any{database, r.schema(), r.Name.Name, f.Name, i + 1, map[bool]string{true: "NO", false: "YES"}[r.notNull(i)], p.spelled, p.name}
		if m := modifier(f.Type) - 4; m > 0 {
			row = append(row, m>>16, m&0xffff)
		}
		rows = append(rows, row)
	}
	return rows
}
