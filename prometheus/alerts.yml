# Alerts on the metrics of `kcg describe --all-groups --time-lag -o prometheus`, collected every minute.
groups:
  - name: kcg
    rules:
      - alert: KafkaGroupBehind
        expr: max without (partition) (kcg_consumergroup_time_lag_seconds) > 600
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumergroup }} is {{ $value | humanizeDuration }} behind on {{ $labels.topic }}."

      # A transaction leaves a marker after its records, so a lag of 1 may be nothing to read.
      - alert: KafkaGroupStalled
        expr: |
          kafka_consumergroup_lag > 1
            and changes(kafka_consumergroup_current_offset[10m]) == 0
            and ignoring (topic, partition) kafka_consumergroup_members > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.consumergroup }} has members, but its commit on {{ $labels.topic }}:{{ $labels.partition }} stands still."

      - alert: KafkaGroupRebalancing
        expr: max without (state) (kcg_consumergroup_state{state=~"PreparingRebalance|CompletingRebalance|Assigning|Reconciling"})
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumergroup }} has been rebalancing for 10 minutes."

      - alert: KafkaGroupLostRecords
        expr: |
          kafka_topic_partition_oldest_offset
            - ignoring (consumergroup) group_right kafka_consumergroup_current_offset > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} offsets of {{ $labels.topic }}:{{ $labels.partition }} were deleted before {{ $labels.consumergroup }} read them."

      # What is unknown has no sample, so the alerts above are silent about it.
      - alert: KafkaGroupLagUnknown
        expr: kcg_consumergroup_uncounted_partitions > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The lag of {{ $labels.consumergroup }} on {{ $labels.topic }} leaves out {{ $value }} of its partitions."

      - alert: KcgMetricsIncomplete
        expr: kcg_describe_errors > 0 or absent(kcg_describe_errors)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "kcg cannot read every group, or its metrics are missing."
