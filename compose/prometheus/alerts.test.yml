# promtool test rules alerts.test.yml
# Samples are a minute apart. Each case has series that must not fire beside those that must, and
# lists all alerts that fire, so a cluster-wide one shows if it comes once for each dispatcher.
rule_files: [alerts.yml]

tests:
  - name: one dispatcher stops, then the other
    interval: 1m
    input_series:
      - {series: 'up{job="weir-dispatcher", instance="a"}', values: 1 0x20}
      - {series: 'up{job="weir-dispatcher", instance="b"}', values: 1x9 0x11}
      - {series: 'up{job="weir-worker", instance="restarted"}', values: 1 1 0 0 1x17}
      - {series: 'up{job="other", instance="c"}', values: 0x21}
    promql_expr_test:
      - expr: &firing count without (alertstate, job, severity) (ALERTS{alertstate="firing"})
        eval_time: 3m
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="WeirTargetDown", instance="a"}', value: 1}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="WeirTargetDown", instance="a"}', value: 1}
          - {labels: '{alertname="WeirNoDispatcher"}', value: 1}

  - name: a server is away, and the API fails
    interval: 1m
    input_series:
      - &running {series: 'up{job="weir-dispatcher", instance="a"}', values: 1x30}
      - {series: 'weir_server_up{instance="a", server="postgres"}', values: 1x9 0x20}
      - {series: 'weir_server_up{instance="a", server="rabbitmq"}', values: 1x4 0 1x24}
      - {series: 'weir_http_requests_total{instance="a", route="/v1/tasks", status="200"}', values: 0+100x30}
      - {series: 'weir_http_requests_total{instance="a", route="/readyz", status="503"}', values: 0+100x30}
      - {series: 'weir_http_requests_total{instance="b", route="/v1/tasks", status="503"}', values: 0+1x9 50+50x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="WeirServerUnreachable", instance="a", server="postgres"}', value: 1}
          - {labels: '{alertname="WeirApiFailing"}', value: 1}

  - name: a node is lost, and another stays heavy once a third is light
    interval: 1m
    input_series:
      - *running
      - {series: 'weir_nodes{instance="a", state="lost"}', values: 0 1 0x20 1x8}
      - {series: 'weir_nodes{instance="b", state="lost"}', values: 0 1 0x20 1x8}
      - {series: 'weir_nodes{instance="a", state="stopped"}', values: 2x30}
      - {series: 'weir_node_load_class{instance="a", node="x", class="heavy"}', values: 1x30}
      - {series: 'weir_node_load_class{instance="b", node="x", class="heavy"}', values: 1x30}
      - {series: 'weir_node_load_class{instance="a", node="y", class="heavy"}', values: 1x9 0x20}
      - {series: 'weir_node_load_class{instance="a", node="y", class="light"}', values: 0x9 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m}
      - expr: *firing
        eval_time: 28m
        exp_samples:
          - {labels: '{alertname="WeirNodeLost", state="lost"}', value: 1}
          - {labels: '{alertname="WeirNodeOverloaded", node="x"}', value: 1}

  - name: one worker's commits are slow, and one job type fails
    interval: 1m
    input_series:
      - *running
      - {series: 'weir_commit_duration_seconds_bucket{instance="slow", le="1"}', values: 0+50x30}
      - {series: 'weir_commit_duration_seconds_bucket{instance="slow", le="5"}', values: 0+100x30}
      - {series: 'weir_commit_duration_seconds_bucket{instance="slow", le="+Inf"}', values: 0+100x30}
      - {series: 'weir_commit_duration_seconds_bucket{instance="quick", le="1"}', values: 0+99x30}
      - {series: 'weir_commit_duration_seconds_bucket{instance="quick", le="+Inf"}', values: 0+100x30}
      - {series: 'weir_job_failures_total{node="x", type="mail"}', values: 0+8x30}
      - {series: 'weir_job_handler_seconds_count{node="x", type="mail"}', values: 0+10x30}
      - {series: 'weir_job_handler_seconds_count{node="y", type="mail"}', values: 0+10x30}
      - {series: 'weir_job_failures_total{node="x", type="bill"}', values: 0+1x30}
      - {series: 'weir_job_handler_seconds_count{node="x", type="bill"}', values: 0+10x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="WeirCommitsSlow", instance="slow"}', value: 1}
          - {labels: '{alertname="WeirAttemptsFailing", type="mail"}', value: 1}

  - name: work waits, as both dispatchers say
    interval: 1m
    input_series:
      - *running
      - {series: 'weir_unserved_jobs{instance="a"}', values: 3x30}
      - {series: 'weir_unserved_jobs{instance="b"}', values: 3x30}
      - {series: 'weir_backlog_age_seconds{instance="a"}', values: 0+60x30}
      - {series: 'weir_backlog_age_seconds{instance="b"}', values: 0+60x30}
      - {series: 'weir_timer_lag_seconds{instance="a"}', values: 0 9000 0x8 120x20}
      - {series: 'weir_timer_lag_seconds{instance="b"}', values: 0 9000 0x8 120x20}
      - {series: 'weir_open_incidents{instance="a", tenant="acme", process="order"}', values: 0x9 2x20}
      - {series: 'weir_open_incidents{instance="b", tenant="acme", process="order"}', values: 0x9 2x20}
      - {series: 'weir_open_incidents{instance="a", tenant="acme", process="retried"}', values: 1x3 0x26}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="WeirJobsUnserved"}', value: 1}
          - {labels: '{alertname="WeirBacklogOld"}', value: 1}
          - {labels: '{alertname="WeirTimersLate"}', value: 1}
          - {labels: '{alertname="WeirIncidentsOpen", tenant="acme", process="order"}', value: 1}
    alert_rule_test:
      - alertname: WeirIncidentsOpen
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, tenant: acme, process: order}
            exp_annotations:
              summary: "Open incidents in order of acme: 2"
              description: Their instances wait until somebody retries them. `weir incidents` has the causes.
