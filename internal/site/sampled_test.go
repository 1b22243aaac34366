package site

import "testing"

func TestAGlobalQueryShowsNoSampleAsExact(t *testing.T) {
	t.Parallel()
	a := startAll(t, "a")[0]
	a.run("CREATE STREAM thinned (ts TIMESTAMP) WITH (shared => true, sampled_at => 0.1);" +
		"CREATE STREAM whole (ts TIMESTAMP) WITH (shared => true, sample => 0.1); INSERT INTO whole SELECT to_timestamp(range) FROM range(100)")
	a.refuse("SELECT count(*) FROM GLOBAL thinned", "a global query counts each row once")
	a.expect("SELECT count(*), sample_rate() FROM GLOBAL whole", "100,1.0")
}
