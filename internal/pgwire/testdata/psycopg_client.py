"""Uses a server as a psycopg program would. Its argument is the connection string."""

import datetime as dt
import ipaddress
import sys
import threading
import uuid
from decimal import Decimal

import psycopg
from psycopg.types.json import Jsonb


def same(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def fails(error, action):
    try:
        action()
    except error:
        return
    raise AssertionError(f"no {error.__name__}")


conn = psycopg.connect(sys.argv[1], options="-c timezone=Europe/Paris")
at = dt.datetime(2024, 7, 1, 12, 30, 0, 250, dt.timezone.utc)
values = [
    True, 7, 1 << 40, 2.5, Decimal("-12.340"), "it's \\ é", b"\x00\xff", at, at.date(), at.time(),
    dt.timedelta(days=-2, seconds=5), ipaddress.ip_address("10.0.0.1"), [1, None, 3], [Decimal("1.5")], [at], None,
]
for binary in (False, True):
    for mark in ("%t", "%b"):
        same(list(conn.execute("SELECT " + ", ".join([mark] * len(values)), values, binary=binary).fetchone()), values)
key = uuid.uuid4()
same(conn.execute("SELECT %s, %s, %s", [key, Jsonb({"a": 1}), dt.datetime(2024, 7, 1, 14, 30, 0, 250)]).fetchone(), (str(key), {"a": 1}, at))

conn.execute("CREATE STREAM s (id BIGINT, name TEXT, tags TEXT[], raw BYTEA)")
cursor = conn.cursor()
cursor.executemany("INSERT INTO s (id, name, tags) VALUES (%s, %s, %s)", [(i * 100, None if i % 3 else "x", ["a b"]) for i in range(1000)])
same(cursor.rowcount, 1000)
count, writes = conn.execute("SELECT count(*), count(DISTINCT arrival_time) FROM s WHERE tags = %s", [["a b"]]).fetchone()
assert count == 1000 and writes < 10, (count, writes)
conn.commit()

row = (-1, "tab\there", ["x,y", None], b"\\\x00")
for options in ("", "(FORMAT BINARY)"):
    with cursor.copy(f"COPY s FROM STDIN {options}") as copy:
        copy.set_types(["int8", "text", "text[]", "bytea"])
        copy.write_row(row)
    with cursor.copy(f"COPY (FROM s WHERE id < 0) TO STDOUT {options}") as copy:
        copy.set_types(["int8", "text", "text[]", "bytea"])
        same(list(copy.rows())[-1], row)
conn.commit()

with conn.cursor(name="named") as named:
    named.execute("SELECT id FROM s WHERE name = ANY(%s) ORDER BY id", [["x"]])
    same(named.fetchmany(2), [(0,), (300,)])
    same(len(list(named)), 332)
conn.rollback()

fails(psycopg.errors.UndefinedTable, lambda: conn.execute("SELECT * FROM missing"))
conn.rollback()
conn.execute("INSERT INTO s (id) VALUES (%s)", [5])
fails(psycopg.errors.FeatureNotSupported, conn.rollback)

conn.autocommit = True
stream = cursor.stream("SUBSCRIBE (SELECT id FROM s WHERE id = %s)", [5])
same(next(stream), (5,))
threading.Timer(0.05, conn.cancel).start()
fails(psycopg.errors.QueryCanceled, lambda: next(stream))
