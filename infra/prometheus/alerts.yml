# Every replica of the console reports the same figures, so these take one of them.
groups:
  - name: tidebell
    rules:
      - alert: TidebellUnreachable
        expr: up{job="tidebell"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Tidebell, its database or its log does not answer. GET /healthz says which.

      - alert: TidebellServiceDown
        expr: min by (job, service) (tidebell_service_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.service }} service is not running. See its log.

      - alert: TidebellOverdue
        expr: max by (job) (tidebell_overdue_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: An occurrence is overdue. See tidebell status.

      - alert: TidebellLate
        expr: max by (job) (tidebell_lateness_seconds{quantile="0.99"}) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Events are being raised late. See tidebell status.

      - alert: TidebellRaisedAhead
        expr: max by (job) (tidebell_schedules_raised_ahead) > 0
        labels: {severity: critical}
        annotations:
          summary: The clock was once ahead, and schedules are quiet until it gets there again. See tidebell status.

      - alert: TidebellMissed
        expr: max by (job) (tidebell_recently_missed_occurrences) > 0
        labels: {severity: warning}
        annotations:
          summary: Occurrences were missed. See tidebell events --type Scheduler.Missed.

      - alert: TidebellWorkFailed
        expr: max by (job) (tidebell_recently_failed_work_items) > 0
        labels: {severity: warning}
        annotations:
          summary: Work items failed. See tidebell items --state failed.

      - alert: TidebellLagging
        expr: max by (job, service) (tidebell_service_lag_messages) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.service }} service is behind. See its log.

      - alert: TidebellOutboxStuck
        expr: max by (job) (min_over_time(tidebell_outbox_messages[5m])) > 100
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Messages are not reaching Kafka. GET /healthz on each service says why.

      - alert: TidebellDeadLetters
        expr: max by (job) (tidebell_dead_letters - min_over_time(tidebell_dead_letters[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages could not be read. See tidebell dead-letters.
