package site

import (
	"fmt"
	"testing"
)

const sharedCube = `CREATE STREAM hits (ts TIMESTAMP, city TEXT, n BIGINT) WITH (lateness => 0);
	CREATE CUBE visits WITH (shared => true%s) AS SELECT city, sum(n), count(*), approx_count_distinct(n) FROM hits GROUP BY ROLLUP (city)`

func TestCubesAreReadAndFollowedAcrossSites(t *testing.T) {
	all := startAll(t, "east", "west", "north")
	east, west, north := all[0], all[1], all[2]
	east.run(sharedCube, "")
	west.run(sharedCube, "")
	// The east still has March by the day, and the west has it as a month.
	east.run(`INSERT INTO hits VALUES ('2024-03-01', 'a', 1), ('2024-03-10', 'a', 2), ('2024-04-02', 'b', 4)`)
	west.run(`INSERT INTO hits VALUES ('2024-03-20', 'a', 8), ('2024-08-01', 'b', 16), ('2024-08-02 10:00:00', 'b', 1)`)
	east.expect(`SELECT sum(n) FROM visits [FROM '2024-03-10' TO '2024-03-11']`, "2")
	for _, n := range []*node{east, north} {
		n.await(`SELECT window_start, window_end, site, sum(n) FROM GLOBAL visits [FROM '2024-03-10' TO '2024-03-11'] GROUP BY ROLLUP (site) ORDER BY site`,
			fmt.Sprintf("%[1]s,east,3 | %[1]s,west,8 | %[1]s,,11", "2024-03-01T00:00:00Z,2024-04-01T00:00:00Z"))
		n.expect(`SELECT city, avg(n), approx_count_distinct(n), missing_sites FROM GLOBAL visits WHERE city = 'b' GROUP BY city`, "b,7.0,3,[]")
		n.expect(`SELECT sum(n) FROM GLOBAL visits [LAST 1 DAY]`, "1")
		n.expect(`SELECT window_end::DATE, sum(n) FROM GLOBAL visits [EVERY 1 DAY] HAVING count(*) > 0`, "2024-04-01,11 | 2024-05-01,4 | 2024-08-02,16 | 2024-08-03,1")
	}
	east.refuse(`SELECT * FROM GLOBAL visits`, "only summaries may travel")
	east.refuse(`SELECT max(n) FROM GLOBAL visits`, "it can answer sum(n)")

	east.run(`CREATE MATERIALIZED VIEW total AS SELECT city, sum(n) AS n FROM GLOBAL visits GROUP BY city ORDER BY city`)
	north.await(`SELECT * FROM total`, "a,11 | b,21")
	west.run(`INSERT INTO hits VALUES ('2020-01-01', 'a', 100)`)
	north.await(`SELECT * FROM total`, "a,111 | b,21")
	west.close()
	west.again().run(`INSERT INTO hits VALUES ('2024-08-03', 'b', 200)`)
	north.await(`SELECT * FROM total`, "a,111 | b,221")

	north.run(sharedCube, ", tilt => 'logarithmic'")
	north.refuse(`SELECT sum(n) FROM GLOBAL visits`, "must be the same at every site")
}
