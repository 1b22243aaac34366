package main

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

//go:embed FlinkJobs.java
var flinkJobsSource string

// flinkJob is the outcome of one query.
type flinkJob struct {
	time time.Duration
	rows int64 // that reached the sink, retractions included
	err  error
}

// flinkRace is the outcomes of some queries, and a sentence on how they were measured or why they were not.
type flinkRace struct {
	*bench
	jobs   map[string]flinkJob
	method string
}

// onFlink runs some of a suite's queries on the files in dir. Those in idle have 100 events.
func (b *bench) onFlink(suite string, names, files []string, dir, idle string) flinkRace {
	r := flinkRace{bench: b}
	jars, version, err := b.flinkJars()
	if err == nil && len(names) > 0 {
		r.jobs, err = b.flinkPass(jars, suite, names, files, dir, idle)
	}
	r.method = version + " discards its result, and has the bids dealt into a file for each thread. Its time is one run of the job " +
		"in a warm JVM, less the same job's on 100 events"
	if err != nil {
		r.method = "Flink " + b.outcome("Flink", err)
	}
	return r
}

// cells gives Flink's time, the ratio and the target. If sameRows, Flink must have given as many rows as riffle.
func (r flinkRace) cells(name string, ours time.Duration, rows int64, sameRows bool) []string {
	job, ran := r.jobs[name]
	if !ran {
		return nil
	}
	if job.err == nil && sameRows && job.rows != rows {
		job.err = fmt.Errorf("%d rows from Flink, and not %d", job.rows, rows)
	}
	if job.err != nil {
		return []string{r.outcome(name, job.err)}
	}
	lead := ratio(job.time, ours)
	return []string{ms(job.time), times(lead), r.atLeast(lead, 10)}
}

// flinkJars returns the folder of Flink's libraries, and its version.
func (b *bench) flinkJars() (dir, version string, err error) {
	if b.flink == "" {
		return "", "", skip("give Flink's folder with -flink or FLINK_HOME")
	}
	if _, err := exec.LookPath("javac"); err != nil {
		return "", "", skip("Flink needs a JDK, and javac is not on PATH")
	}
	for _, lib := range []string{"lib", "lib/python*/site-packages/pyflink/lib"} {
		if jars, _ := filepath.Glob(filepath.Join(b.flink, lib, "flink-dist-*.jar")); jars != nil {
			dir, jar := filepath.Split(jars[0])
			return dir, "Flink " + strings.TrimSuffix(strings.TrimPrefix(jar, "flink-dist-"), ".jar"), nil
		}
	}
	return "", "", skip("there is no Flink in " + b.flink)
}

// flinkPass runs the queries on the tables in dir, once each, in one JVM that the first query has warmed.
// A query's time is its job's, less that of the same job on the near-empty tables in idle. So it leaves out starting the
// JVM, planning, and deploying the job.
func (b *bench) flinkPass(jars, suite string, names, inputs []string, dir, idle string) (map[string]flinkJob, error) {
	work := filepath.Join(b.dir, "flink")
	files := map[string]string{
		"FlinkJobs.java": flinkJobsSource,
		"META-INF/services/org.apache.flink.metrics.reporter.MetricReporterFactory": "FlinkJobs\n",
	}
	for suffix, tables := range map[string]string{".full": dir, ".idle": idle} {
		declarations, err := b.flinkTables(tables, inputs)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			files[name+suffix] = declarations + query(suite+"/"+name+".flink")
		}
	}
	for name, text := range files {
		path := filepath.Join(work, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return nil, err
		}
	}
	classes := filepath.Join(jars, "*") + string(filepath.ListSeparator) + "."
	if _, err := program("javac", "-proc:none", "-cp", classes, "FlinkJobs.java").in(work).text(); err != nil {
		return nil, err
	}
	args := []string{"-Xms4g", "-Xmx4g", "-XX:+UseParallelGC", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"--add-opens=java.base/java.util=ALL-UNNAMED", "-Dlog4j2.level=OFF", "-cp", classes, "FlinkJobs", strconv.Itoa(b.threads),
		names[0] + ".full"}
	for _, name := range names {
		args = append(args, name+".idle", name+".full") // in this order, loading the query's classes is not charged to it
	}
	report, err := program("java", args...).in(work).text()
	if err != nil {
		return nil, err
	}
	return flinkJobs(names, lines([]byte(report))[1:])
}

// flinkJobs reads the two lines that FlinkJobs printed for each query.
func flinkJobs(names, report []string) (map[string]flinkJob, error) {
	if len(report) != 2*len(names) {
		return nil, fmt.Errorf("unexpected output from Flink: %q", report)
	}
	jobs := map[string]flinkJob{}
	for i, name := range names {
		var job flinkJob
		var idle, full time.Duration
		pair := report[2*i] + " " + report[2*i+1]
		if _, err := fmt.Sscan(pair, &idle, new(int64), &full, &job.rows); err != nil {
			job.err = fmt.Errorf("in Flink: %s", pair)
		} else {
			job.time, job.err = perStep(idle*time.Millisecond, full*time.Millisecond, 1)
		}
		jobs[name] = job
	}
	return jobs, nil
}

// flinkTables returns the statements that declare some files of Nexmark in dir.
func (b *bench) flinkTables(dir string, files []string) (string, error) {
	var script strings.Builder
	for _, file := range files {
		table, path := strings.TrimSuffix(file, ".jsonl"), filepath.Join(dir, file)
		var columns []string
		for _, column := range nexmarkColumns(table) {
			name, kind, _ := strings.Cut(column, " ")
			columns = append(columns, "`"+name+"` "+strings.Replace(kind, "TIMESTAMP", "TIMESTAMP_LTZ(3)", 1))
		}
		if table != "side" {
			columns = append(columns, "WATERMARK FOR `dateTime` AS `dateTime` - INTERVAL '4' SECOND")
		}
		if table == "bid" {
			var err error
			if path, err = b.dealt(path); err != nil {
				return "", err
			}
		}
		fmt.Fprintf(&script, "CREATE TABLE %s (%s) WITH ('connector' = 'filesystem', 'path' = %s, 'format' = 'json', "+
			"'json.timestamp-format.standard' = 'ISO-8601');\n", table, strings.Join(columns, ", "), literal(path))
	}
	return script.String(), nil
}

// dealt returns a folder with the lines of a scratch file dealt in turn into one file for each thread.
// Flink reads a local file on one thread only, and would otherwise leave cores idle.
func (b *bench) dealt(path string) (string, error) {
	folder := fmt.Sprintf("%s-in-%d", path, b.threads)
	name, err := filepath.Rel(b.dir, folder)
	for part := 0; part < b.threads && err == nil; part++ {
		_, err = b.cached(filepath.Join(name, strconv.Itoa(part)), func(w io.Writer) error {
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			in, out := bufio.NewScanner(file), bufio.NewWriter(w)
			for i := 0; in.Scan(); i++ {
				if i%b.threads == part {
					_, _ = out.WriteString(in.Text() + "\n") // Flush reports the error
				}
			}
			return errors.Join(in.Err(), out.Flush(), file.Close())
		})
	}
	return folder, err
}
