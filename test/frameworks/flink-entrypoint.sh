#!/usr/bin/env bash
# Stands in for the entrypoint of Flink's image: the same first argument, and the same FLINK_PROPERTIES.
set -euo pipefail

case $1 in
  standalone-job) class=org.apache.flink.container.entrypoint.StandaloneApplicationClusterEntryPoint ;;
  taskmanager) class=org.apache.flink.runtime.taskexecutor.TaskManagerRunner ;;
  *) echo "$1 is neither standalone-job nor taskmanager" >&2 && exit 2 ;;
esac
shift

# Flink's own scripts would work these sizes out.
cat >config.yaml <<END
taskmanager.cpu.cores: 1
taskmanager.memory:
  task: {heap.size: 128m, off-heap.size: 0m}
  framework: {heap.size: 128m, off-heap.size: 64m}
  network: {min: 32m, max: 32m}
  jvm-overhead: {min: 64m, max: 64m}
  jvm-metaspace.size: 128m
  managed.size: 16m
$FLINK_PROPERTIES
END

exec java -Xmx384m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir="$PWD" \
  --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED \
  -classpath "$FLINK_CLASSPATH" "$class" --configDir "$PWD" "$@"
