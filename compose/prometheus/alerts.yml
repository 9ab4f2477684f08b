# Every dispatcher reports the cluster-wide gauges, so `max without (instance)` makes one alert of
# them. Other labels stay, such as one that tells your clusters apart.
groups:
  - name: weir-cluster
    rules:
      - alert: WeirNoDispatcher
        expr: absent(up{job="weir-dispatcher"} == 1)
        for: 1m
        labels: {severity: critical, job: weir-dispatcher}
        annotations:
          summary: No dispatcher answers
          description: The API is down, timers wait and no job is placed.

      - alert: WeirTargetDown
        expr: up{job=~"weir-(dispatcher|worker)"} == 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} can't be scraped"
          description: If it is a worker that `weir nodes` lists as active, check its --metrics-advertise.

      - alert: WeirServerUnreachable
        expr: weir_server_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't use {{ $labels.server }}"
          description: The dispatcher's log has the cause. Work goes on once the server is back.

      - alert: WeirNodeLost
        expr: max without (instance) (weir_nodes{state="lost"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Workers went silent and have not come back: {{ $value }}"
          description: Their jobs have moved to the others. `weir nodes` names them for ten minutes.

      - alert: WeirNodeOverloaded
        expr: |
          max without (instance, class) (weir_node_load_class{class="heavy"}) == 1
          and ignoring (node) max without (instance, class, node) (weir_node_load_class{class="light"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} stays heavy while another node is light"
          description: It may be alone in serving a job type, or share its machine with other work.

      - alert: WeirCommitsSlow
        expr: histogram_quantile(0.9, rate(weir_commit_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A tenth of the commits of {{ $labels.instance }} take over a second"
          description: Look at Postgres's disk, and for a transaction that has been open for long.

      - alert: WeirApiFailing
        expr: |
          sum without (instance, method, route, status) (rate(weir_http_requests_total{route=~"/(v1|engine-rest)/.*", status=~"5.."}[5m]))
          / sum without (instance, method, route, status) (rate(weir_http_requests_total{route=~"/(v1|engine-rest)/.*"}[5m]))
          > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of API requests fail"
          description: The dispatchers' logs have the causes.

  - name: weir-work
    rules:
      - alert: WeirJobsUnserved
        expr: max without (instance) (weir_unserved_jobs) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Jobs wait that no worker serves: {{ $value }}"
          description: GET /v1/backlog names their types. Start a worker with a --handler for them.

      - alert: WeirBacklogOld
        expr: max without (instance) (weir_backlog_age_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A job has waited {{ $value | humanizeDuration }} for a node"
          description: If its type is served, add workers or slots.

      - alert: WeirTimersLate
        expr: max without (instance) (weir_timer_lag_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Timers are {{ $value | humanizeDuration }} late"
          description: More are due than the dispatchers can fire. Retries wait too.

      - alert: WeirAttemptsFailing
        expr: |
          sum without (instance, node) (rate(weir_job_failures_total[10m]))
          / sum without (instance, node) (rate(weir_job_handler_seconds_count[10m]))
          > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the attempts at {{ $labels.type }} fail"
          description: The workers log each one with its cause.

      - alert: WeirIncidentsOpen
        expr: max without (instance) (weir_open_incidents) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Open incidents in {{ $labels.process }} of {{ $labels.tenant }}: {{ $value }}"
          description: Their instances wait until somebody retries them. `weir incidents` has the causes.
