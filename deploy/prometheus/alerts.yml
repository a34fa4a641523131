# Example alert rules for kferry. Every worker reports the gauges of the whole flow, so they are
# aggregated with max; counters are each worker's own, and are summed.
groups:
  - name: kferry
    rules:
      - alert: KferryAbsent
        expr: absent(kferry_workers)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No kferry worker is being scraped

      - alert: KferryFlowAbsent
        expr: max by (flow) (max_over_time(kferry_workers[1h])) unless max by (flow) (kferry_workers)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Flow {{ $labels.flow }} had workers in the last hour, and has none now"

      - alert: KferryLanesBlocked
        expr: max by (flow, topic, state) (kferry_lanes{state=~"blocked|stopped"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} lanes of {{ $labels.topic }} in {{ $labels.flow }} are {{ $labels.state }}"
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

      - alert: KferryRecordsLost
        expr: max by (flow, topic) (kferry_lost_records) > max by (flow, topic) (kferry_lost_records offset 1h)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topic }} in {{ $labels.flow }} has a new gap"
          description: kferry status lists the offsets.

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

      - alert: KferrySettingsDiffer
        expr: count by (flow) (count by (flow, config_hash) (kferry_worker_info)) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The workers of {{ $labels.flow }} run different files"
