# Prometheus rules. docs/troubleshooting.md says what to do about each.
groups:
  - name: basalt
    rules:
      - alert: BasaltNotScheduling
        expr: absent(basalt_leading * basalt_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Basalt process both leads and is ready.
      - alert: BasaltSeveralLeaders
        expr: sum(basalt_leading) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} Basalt processes schedule at once."
      - alert: BasaltUnready
        expr: basalt_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is unready; its /readyz says why."
      - alert: BasaltConfRefused
        expr: max(basalt_conf_refused) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The scheduler conf is refused; an event on its ConfigMap gives the line.
      - alert: BasaltApiErrors
        expr: sum by (code) (rate(basalt_api_errors_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests to the API server keep failing with {{ $labels.code }}.
      - alert: BasaltBindsRefused
        expr: >-
          sum(rate(volcano_schedule_attempts_total{result="error"}[5m]))
          / sum(rate(volcano_schedule_attempts_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of binds are refused."
      - alert: BasaltSlowSessions
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(volcano_e2e_scheduling_latency_milliseconds_bucket[5m])))
          > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of sessions take over a second.
      - alert: BasaltJobStarving
        expr: max by (queue_name) (basalt_queue_longest_wait_seconds) > 6 * 3600
        for: 5m
        labels: {severity: info}
        annotations:
          summary: A job of queue {{ $labels.queue_name }} has waited for over 6 hours.
      - alert: BasaltLosingWork
        expr: sum(increase(basalt_lost_work_seconds_total[1h])) > 100 * 3600
        labels: {severity: info}
        annotations:
          summary: Evictions threw away over 100 pod-hours in the last hour.
