import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * Runs SQL scripts as streaming jobs, one after another, on a cluster inside this process.
 *
 * <p>The arguments are the parallelism and then the scripts' files. A script's last statement is a query, whose rows are
 * discarded. Each script gives one line: the job's milliseconds and the rows that reached its sink, or else why it failed.
 * The class is also the metric reporter through which those rows are counted, which adds nothing to the job.
 */
public class FlinkJobs implements MetricReporterFactory, MetricReporter {
    private static final String LOOPBACK = "127.0.0.1";
    private static final Queue<Counter> SINKS = new ConcurrentLinkedQueue<>();

    public static void main(String[] args) {
        for (int i = 1; i < args.length; i++) {
            try {
                System.out.println(run(Files.readString(Path.of(args[i])), args[0]));
            } catch (Exception failure) {
                Throwable cause = failure;
                while (cause.getCause() != null) {
                    cause = cause.getCause();
                }
                System.out.println(cause.toString().replace('\n', ' '));
            }
        }
        System.exit(0);
    }

    private static String run(String script, String parallelism) throws Exception {
        SINKS.clear();
        TableEnvironment tables = TableEnvironment.create(settings(parallelism));
        String[] statements = script.split(";\n");
        for (int i = 0; i < statements.length - 1; i++) {
            tables.executeSql(statements[i]);
        }
        TableResult job = tables.sqlQuery(statements[statements.length - 1])
                .executeInsert(TableDescriptor.forConnector("blackhole").build());
        long millis = job.getJobClient().orElseThrow().getJobExecutionResult().get().getNetRuntime();
        return millis + " " + SINKS.stream().mapToLong(Counter::getCount).sum();
    }

    /** State is on the heap and there are no checkpoints, which is Flink at its fastest. */
    private static Configuration settings(String parallelism) {
        return Configuration.fromMap(Map.ofEntries(
                Map.entry("execution.target", "local"),
                Map.entry("execution.runtime-mode", "streaming"),
                Map.entry("jobmanager.bind-host", LOOPBACK),
                Map.entry("jobmanager.rpc.address", LOOPBACK),
                Map.entry("taskmanager.bind-host", LOOPBACK),
                Map.entry("taskmanager.host", LOOPBACK),
                Map.entry("rest.bind-address", LOOPBACK),
                Map.entry("rest.address", LOOPBACK),
                Map.entry("rest.bind-port", "0"),
                Map.entry("web.submit.enable", "false"),
                Map.entry("parallelism.default", parallelism),
                Map.entry("pipeline.object-reuse", "true"),
                Map.entry("state.backend.type", "hashmap"),
                Map.entry("taskmanager.memory.managed.size", "512m"),
                Map.entry("table.exec.mini-batch.enabled", "true"),
                Map.entry("table.exec.mini-batch.allow-latency", "2s"),
                Map.entry("table.exec.mini-batch.size", "50000"),
                Map.entry("table.local-time-zone", "UTC"),
                Map.entry("metrics.reporter.rows.factory.class", FlinkJobs.class.getName())));
    }

    @Override
    public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
        if (name.equals("numRecordsIn") && group.getAllVariables().getOrDefault("<operator_name>", "").endsWith("Writer")) {
            SINKS.add((Counter) metric);
        }
    }

    @Override
    public MetricReporter createMetricReporter(Properties properties) {
        return this;
    }

    @Override
    public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {}

    @Override
    public void open(MetricConfig config) {}

    @Override
    public void close() {}
}
