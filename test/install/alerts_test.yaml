# For `promtool test rules`. Each alert is seen both firing and silent.
rule_files: [../../deploy/chart/monitoring/alerts.yaml]
tests:
  - name: a healthy pair, with one hand-over and a passing fault of each kind, raises nothing
    interval: 1m
    input_series:
      - {series: 'basalt_leading{instance="a"}', values: 1x10 1 0x20}
      - {series: 'basalt_leading{instance="b"}', values: 0x10 1 1x20}
      - {series: 'basalt_ready{instance="a"}', values: 1x12 0x3 1x15}
      - {series: 'basalt_ready{instance="b"}', values: 1x10 0 1x20}
      - {series: basalt_conf_refused, values: 0x10 1 1 0x20}
      - {series: 'basalt_api_errors_total{code="UNAVAILABLE"}', values: 0x10 500x20}
      - {series: 'volcano_schedule_attempts_total{result="error"}', values: 0+1x30}
      - {series: 'volcano_schedule_attempts_total{result="scheduled"}', values: 0+99x30}
      - {series: 'volcano_e2e_scheduling_latency_milliseconds_bucket{le="640"}', values: 0+999x30}
      - {series: 'volcano_e2e_scheduling_latency_milliseconds_bucket{le="2560"}', values: 0+1000x30}
      - {series: 'volcano_e2e_scheduling_latency_milliseconds_bucket{le="+Inf"}', values: 0+1000x30}
      - {series: 'basalt_queue_longest_wait_seconds{queue_name="ml"}', values: 0+60x30}
      - {series: 'basalt_lost_work_seconds_total{cause="preempt"}', values: 0+600x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m}

  - name: no process at all
    alert_rule_test:
      - alertname: BasaltNotScheduling
        eval_time: 5m
        exp_alerts: &not-scheduling
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No Basalt process both leads and is ready.}

  - name: a leader that is out of step, beside a ready standby
    interval: 1m
    input_series:
      - {series: 'basalt_leading{instance="a"}', values: 1x20}
      - {series: 'basalt_ready{instance="a"}', values: 0x20}
      - {series: 'basalt_leading{instance="b"}', values: 0x20}
      - {series: 'basalt_ready{instance="b"}', values: 1x20}
    alert_rule_test:
      - {alertname: BasaltNotScheduling, eval_time: 5m, exp_alerts: *not-scheduling}
      - alertname: BasaltUnready
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a is unready; its /readyz says why.}

  - name: lasting faults
    interval: 1m
    input_series:
      - {series: 'basalt_leading{instance="a"}', values: 1x30}
      - {series: 'basalt_leading{instance="b"}', values: 1x30}
      - {series: basalt_conf_refused, values: 1x30}
      - {series: 'basalt_api_errors_total{code="PERMISSION_DENIED"}', values: 0+12x30}
      - {series: 'volcano_schedule_attempts_total{result="error"}', values: 0+10x30}
      - {series: 'volcano_schedule_attempts_total{result="scheduled"}', values: 0+30x30}
      - {series: 'volcano_e2e_scheduling_latency_milliseconds_bucket{le="640"}', values: 0+90x30}
      - {series: 'volcano_e2e_scheduling_latency_milliseconds_bucket{le="2560"}', values: 0+100x30}
      - {series: 'volcano_e2e_scheduling_latency_milliseconds_bucket{le="+Inf"}', values: 0+100x30}
      - {series: 'basalt_queue_longest_wait_seconds{queue_name="ml"}', values: 21000+60x30}
      - {series: 'basalt_lost_work_seconds_total{cause="reclaim"}', values: 0x10 400000x20}
    alert_rule_test:
      - alertname: BasaltSeveralLeaders
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 2 Basalt processes schedule at once.}
      - alertname: BasaltConfRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The scheduler conf is refused; an event on its ConfigMap gives the line.}
      - alertname: BasaltApiErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, code: PERMISSION_DENIED}
            exp_annotations: {summary: Requests to the API server keep failing with PERMISSION_DENIED.}
      - alertname: BasaltBindsRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 25% of binds are refused.}
      - alertname: BasaltSlowSessions
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: More than 1% of sessions take over a second.}
      - alertname: BasaltJobStarving
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, queue_name: ml}
            exp_annotations: {summary: A job of queue ml has waited for over 6 hours.}
      - alertname: BasaltLosingWork
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: Evictions threw away over 100 pod-hours in the last hour.}
