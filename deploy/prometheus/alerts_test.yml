# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: losses
    interval: 1m
    input_series:
      - {series: 'kferry_lost_records{flow="A->B",topic="young"}', values: '_x120 0x5 7x200'}
      - {series: 'kferry_lost_records{flow="A->B",topic="born-with-a-gap"}', values: '_x120 3x200'}
      - {series: 'kferry_lost_records{flow="A->B",topic="old"}', values: '5x120 9x200'}
      - {series: 'kferry_lost_records{flow="A->B",topic="whole"}', values: '0x320'}
      - {series: 'kferry_lost_records{flow="A->B",topic="by-partition",partition="0"}', values: '100x320'}
      - {series: 'kferry_lost_records{flow="A->B",topic="by-partition",partition="1"}', values: '0x120 2x200'}
      # Old gaps, across an outage and across a restart, are not news.
      - {series: 'kferry_lost_records{flow="A->B",topic="outage",instance="1"}', values: '5x30 stale'}
      - {series: 'kferry_lost_records{flow="A->B",topic="outage",instance="2"}', values: '_x100 5x220'}
      - {series: 'kferry_lost_records{flow="A->B",topic="restart"}', values: '5x68 0x2 5x250'}
    promql_expr_test:
      - expr: count by (topic) (ALERTS{alertname="KferryRecordsLost"})
        eval_time: 130m
        exp_samples:
          - {labels: '{topic="young"}', value: 1}
          - {labels: '{topic="born-with-a-gap"}', value: 1}
          - {labels: '{topic="old"}', value: 1}
          - {labels: '{topic="by-partition"}', value: 1}
      - {expr: 'ALERTS{alertname="KferryRecordsLost"}', eval_time: 200m, exp_samples: []}

  - name: a flow that stays without workers
    interval: 1m
    input_series:
      - {series: 'kferry_workers{flow="A->B"}', values: '1x10 stale'}
      - {series: 'kferry_workers{flow="A->C"}', values: '1x200 stale'}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 3h
        exp_samples:
          - {labels: 'ALERTS{alertname="KferryFlowAbsent",alertstate="firing",flow="A->B",severity="critical"}', value: 1}
      - expr: count(ALERTS{alertname="KferryAbsent",alertstate="firing"})
        eval_time: 210m
        exp_samples: [{labels: '{}', value: 1}]

  - name: a lane that is blocked and stopped by turns
    interval: 1m
    input_series:
      - {series: 'kferry_lanes{flow="A->B",topic="orders",state="blocked"}', values: '1 stale 1 stale 1'}
      - {series: 'kferry_lanes{flow="A->B",topic="orders",state="stopped"}', values: '_ 1 stale 1 stale'}
    alert_rule_test:
      - alertname: KferryLanesBlocked
        eval_time: 4m
        exp_alerts:
          - exp_labels: {flow: A->B, topic: orders, severity: critical}
            exp_annotations:
              summary: 1 lanes of orders in A->B are blocked or stopped
              description: kferry status gives the cause and the remedy.

  - name: a flow in trouble from its first scrape, beside a sound one
    interval: 1m
    input_series:
      - {series: 'kferry_workers{flow="A->B"}', values: '2x40'}
      - {series: 'kferry_flow_healthy{flow="A->B",instance="1"}', values: '0x40'}
      - {series: 'kferry_flow_healthy{flow="A->B",instance="2"}', values: '1x40'}
      - {series: 'kferry_lag_seconds{flow="A->B",topic="orders"}', values: '0+60x40'}
      - {series: 'kferry_retention_seconds{flow="A->B",topic="orders"}', values: '4000-60x40'}
      - {series: 'kferry_warnings{flow="A->B",kind="at-min-isr"}', values: '1x40'}
      - {series: 'kferry_checkpoint_age_seconds{flow="A->B"}', values: '0+60x40'}
      - {series: 'kferry_worker_info{flow="A->B",worker="1",config_hash="a"}', values: '1x40'}
      - {series: 'kferry_worker_info{flow="A->B",worker="2",config_hash="b"}', values: '1x40'}
      - {series: 'kferry_warnings{flow="A->B",kind="access"}', values: '1x40'}
      - {series: 'kferry_last_event_timestamp_seconds{flow="A->B",topic="orders",reason="duplicated"}', values: '0x40'}
      - {series: 'kferry_last_event_timestamp_seconds{flow="A->C",topic="orders",reason="duplicated"}', values: '-7200x40'}
      - {series: 'kferry_last_event_timestamp_seconds{flow="A->C",topic="orders",reason="keys-repaired"}', values: '0x40'}
      - {series: 'kferry_move_ready{flow="A->B"}', values: '0x40'}
      - {series: 'kferry_move_ready{flow="A->C"}', values: '0x20 1 0x20'}
      - {series: 'kferry_workers{flow="A->C"}', values: '1x40'}
      - {series: 'kferry_flow_healthy{flow="A->C"}', values: '1x40'}
      - {series: 'kferry_lag_seconds{flow="A->C",topic="orders"}', values: '4x40'}
      - {series: 'kferry_retention_seconds{flow="A->C",topic="orders"}', values: '600x40'}
      - {series: 'kferry_checkpoint_age_seconds{flow="A->C"}', values: '5x40'}
      - {series: 'kferry_worker_info{flow="A->C",worker="1",config_hash="a"}', values: '1x40'}
    promql_expr_test:
      - expr: count by (alertname, flow) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="KferryFlowUnhealthy",flow="A->B"}', value: 1}
          - {labels: '{alertname="KferryCopyDiffers",flow="A->B"}', value: 1}
          - {labels: '{alertname="KferryRecordsDuplicated",flow="A->B"}', value: 1}
          - {labels: '{alertname="KferryLagging",flow="A->B"}', value: 1}
          - {labels: '{alertname="KferryRetentionNear",flow="A->B"}', value: 1}
          - {labels: '{alertname="KferryTargetAtMinISR",flow="A->B"}', value: 1}
          - {labels: '{alertname="KferryCheckpointsStale",flow="A->B"}', value: 1}
          - {labels: '{alertname="KferryNotReadyToMove",flow="A->B"}', value: 1}
          - {labels: '{alertname="KferrySettingsDiffer",flow="A->B"}', value: 1}
