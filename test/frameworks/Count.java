import java.util.List;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Counts for ever. It prints "VERSION began at N" once, and then "VERSION counted N". */
public class Count implements MapFunction<Long, String>, CheckpointedFunction {
  private final String version;
  private transient ListState<Long> saved;
  private long count;

  Count(String version) {
    this.version = version;
  }

  @Override
  public void initializeState(FunctionInitializationContext context) throws Exception {
    saved = context.getOperatorStateStore().getListState(new ListStateDescriptor<>("count", Long.class));
    for (long value : saved.get()) count = value;
    System.out.println(version + " began at " + count);
  }

  @Override
  public void snapshotState(FunctionSnapshotContext context) throws Exception {
    saved.update(List.of(count));
  }

  @Override
  public String map(Long ignored) throws InterruptedException {
    Thread.sleep(100);
    return version + " counted " + ++count;
  }

  public static void main(String[] arguments) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.fromSequence(0, Long.MAX_VALUE - 1).uid("source").map(new Count(arguments[0])).uid("count").print();
    flink.execute("count");
  }
}
