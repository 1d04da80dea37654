# Prometheus rules for `berth schedule`. Every replica reports the same cluster, hence the maxima.
# Where only a dry run is deployed, leave out the second group.
groups:
  - name: berth-cluster
    rules:
      - alert: BerthPodsWaiting
        expr: max by (reason) (berth_waiting_pods{reason!="gated"}) > 0 and on () max(berth_oldest_waiting_pod_age_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pod(s) have no node: {{ $labels.reason }}"
          description: berth's page and each pod's FailedScheduling event name the cause. `berth why` looks for a fix.
      - alert: BerthPoolNearlyFull
        expr: max by (pool, resource) (berth_pool_requested{resource=~"cpu|memory|pods"} / (berth_pool_allocatable > 0)) > 0.9
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the {{ $labels.resource }} in pool {{ $labels.pool }} is requested"
          description: "`berth capacity --survive node` says whether a node can still be lost."
      - alert: BerthWorkloadSkewed
        expr: max by (namespace, kind, workload, topology_key) (berth_workload_skew) > 5
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }} is uneven by {{ $value }} pods over {{ $labels.topology_key }}"
          description: A scheduler never moves a running pod. A rolling restart places them afresh.
      - alert: BerthOutOfContact
        expr: time() - berth_last_contact_timestamp_seconds > 120
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "berth has been out of contact with the API server for {{ $value | humanizeDuration }}"
          description: Its page and its gauges show the cluster as it was. Its log and /readyz give the cause.
      - alert: BerthRequestsFailing
        expr: sum by (operation) (rate(berth_api_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "berth's {{ $labels.operation }} requests keep failing"
          description: Its log has the API server's answers. Look at RBAC and admission webhooks first.
  - name: berth-scheduler
    rules:
      - alert: BerthHasNoLeader
        expr: absent(berth_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No berth is scheduling
          description: Pods that name berth as their scheduler get no node until one is.
      - alert: BerthBindingSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(berth_bind_duration_seconds_bucket[5m]))) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The slowest bindings take over 2 seconds
          description: The API server or a webhook is slow, or --kube-api-qps is too low.
