rule_files: [../../../deploy/alerts.yaml]
tests:
  - name: a healthy cluster with a gated pod
    interval: 1m
    input_series:
      - {series: 'berth_leader{instance="a"}', values: 1x90}
      - {series: 'berth_leader{instance="b"}', values: 0x90}
      - {series: 'berth_waiting_pods{reason="gated"}', values: 4x90}
      - {series: 'berth_waiting_pods{reason="resources"}', values: 1x90}
      - {series: berth_oldest_waiting_pod_age_seconds, values: 20x90}
      - {series: berth_last_contact_timestamp_seconds, values: 0+60x90}
      - {series: 'berth_pool_requested{pool="general",resource="cpu"}', values: 8x90}
      - {series: 'berth_pool_allocatable{pool="general",resource="cpu"}', values: 10x90}
      - {series: 'berth_workload_skew{namespace="shop",kind="Deployment",workload="web",topology_key="zone"}', values: 1x90}
      - {series: 'berth_api_errors_total{operation="bind"}', values: 0x10 3x80}
      - {series: 'berth_bind_duration_seconds_bucket{le="1.024"}', values: 0+10x90}
      - {series: 'berth_bind_duration_seconds_bucket{le="+Inf"}', values: 0+10x90}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 30m, exp_samples: []}
      - {expr: count(ALERTS), eval_time: 80m, exp_samples: []}
  - name: everything wrong, as two replicas see it
    interval: 1m
    input_series:
      - {series: 'berth_leader{instance="a"}', values: 0x90}
      - {series: 'berth_waiting_pods{reason="resources",instance="a"}', values: 3x90}
      - {series: 'berth_waiting_pods{reason="resources",instance="b"}', values: 3x90}
      - {series: 'berth_waiting_pods{reason="gated",instance="a"}', values: 4x90}
      - {series: berth_oldest_waiting_pod_age_seconds, values: 0+60x90}
      - {series: berth_last_contact_timestamp_seconds, values: 0x90}
      - {series: 'berth_pool_requested{pool="general",resource="cpu"}', values: 19x90}
      - {series: 'berth_pool_allocatable{pool="general",resource="cpu"}', values: 20x90}
      - {series: 'berth_workload_skew{namespace="shop",kind="Deployment",workload="web",topology_key="zone"}', values: 7x90}
      - {series: 'berth_api_errors_total{operation="bind"}', values: 0+1x90}
      - {series: 'berth_bind_duration_seconds_bucket{le="2.048"}', values: 0x90}
      - {series: 'berth_bind_duration_seconds_bucket{le="4.096"}', values: 0+10x90}
      - {series: 'berth_bind_duration_seconds_bucket{le="+Inf"}', values: 0+10x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="BerthPodsWaiting"}', value: 1}
          - {labels: '{alertname="BerthPoolNearlyFull"}', value: 1}
          - {labels: '{alertname="BerthOutOfContact"}', value: 1}
          - {labels: '{alertname="BerthWorkloadSkewed"}', value: 1}
          - {labels: '{alertname="BerthRequestsFailing"}', value: 1}
          - {labels: '{alertname="BerthHasNoLeader"}', value: 1}
          - {labels: '{alertname="BerthBindingSlow"}', value: 1}
    alert_rule_test:
      - alertname: BerthPodsWaiting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, reason: resources}
            exp_annotations:
              summary: "3 pod(s) have no node: resources"
              description: berth's page and each pod's FailedScheduling event name the cause. `berth why` looks for a fix.
