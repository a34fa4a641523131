# Example alert rules for kferry. Every worker reports the gauges of the whole flow, so they are
# aggregated with max; counters are each worker's own, and are summed. The rules also hold for
# /metrics?partitions=true. To test them: promtool test rules alerts_test.yml
groups:
  - name: kferry
    rules:
      - alert: KferryAbsent
        expr: absent(kferry_workers)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No kferry worker is being scraped

      # Silence this for a flow that you retire.
      - alert: KferryFlowAbsent
        expr: max by (flow) (max_over_time(kferry_workers[7d])) unless max by (flow) (kferry_workers)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Flow {{ $labels.flow }} had workers in the last week, and has none now"

      # The two states are added up, so that a lane that goes from one to the other keeps the clock running.
      - alert: KferryLanesBlocked
        expr: sum by (flow, topic) (max by (flow, topic, partition, state) (kferry_lanes{state=~"blocked|stopped"})) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} lanes of {{ $labels.topic }} in {{ $labels.flow }} are blocked or stopped"
          description: kferry status gives the cause and the remedy.

      - alert: KferryFlowUnhealthy
        expr: min by (flow) (kferry_flow_healthy) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Flow {{ $labels.flow }} has a problem"
          description: kferry status gives the cause and the remedy.

      - alert: KferryLagging
        expr: max by (flow, topic) (kferry_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topic }} in {{ $labels.flow }} is {{ $value | humanizeDuration }} behind"

      - alert: KferryRetentionNear
        expr: min by (flow, topic) (kferry_retention_seconds) < 3600 and max by (flow, topic) (kferry_lag_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The source may delete uncopied records of {{ $labels.topic }} in {{ $value | humanizeDuration }}"
          description: Get the lane going, or raise the source topic's retention.

      # The count is compared with that of an hour ago. If no worker was scraped then, it is compared with
      # the last one before, and for a new topic with 0. A worker that has just started may report 0.
      - alert: KferryRecordsLost
        expr: |
          sum by (flow, topic) (
            max by (flow, topic, partition) (max_over_time(kferry_lost_records[5m]))
            - (
              max by (flow, topic, partition) (max_over_time(kferry_lost_records[10m] offset 1h))
              or max by (flow, topic, partition) (last_over_time(kferry_lost_records[1d] offset 1h))
              or max by (flow, topic, partition) (max_over_time(kferry_lost_records[5m])) * 0
            ) > 0
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topic }} in {{ $labels.flow }} has lost {{ $value }} records"
          description: kferry status lists the offsets.

      - alert: KferryRecordsDuplicated
        expr: time() - max by (flow, topic) (kferry_last_event_timestamp_seconds{reason=~"duplicated|possibly-duplicated"}) < 3600
        labels: {severity: warning}
        annotations:
          summary: "The copy of {{ $labels.topic }} in {{ $labels.flow }} may hold some records twice"
          description: kferry status lists the offsets.

      # These warnings leave the flow healthy.
      - alert: KferryCopyDiffers
        expr: max by (flow, kind) (kferry_warnings{kind=~"access|deleted-keys"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A copy in {{ $labels.flow }} differs from its source: {{ $labels.kind }}"
          description: kferry status gives the cause and the remedy.

      - alert: KferryTargetAtMinISR
        expr: max by (flow) (kferry_warnings{kind="at-min-isr"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Flow {{ $labels.flow }} stops if the target loses one more replica"

      - alert: KferryCheckpointsStale
        expr: max by (flow) (kferry_checkpoint_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A failover of {{ $labels.flow }} would use positions that are {{ $value | humanizeDuration }} old"

      # Running applications do not count against this. A long backlog, a missing right or a dropped record does.
      - alert: KferryNotReadyToMove
        expr: min by (flow) (kferry_move_ready) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The applications of {{ $labels.flow }} could not move now"
          description: kferry ready says what to do first.

      - alert: KferrySettingsDiffer
        expr: count by (flow) (count by (flow, config_hash) (kferry_worker_info)) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The workers of {{ $labels.flow }} run different files"
