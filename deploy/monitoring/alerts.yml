groups:
  - name: reward-audit
    rules:
      - alert: RewardAuditDown
        expr: up{job="reward-audit"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: The API or its database does not answer.}
      - alert: RewardAuditNoWorkers
        expr: sum(reward_audit_workers) == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "No worker is alive, so no upload or audit can finish."}
      - alert: RewardAuditQueueIsSlow
        expr: reward_audit_queue_age_seconds{queue!~".*-long"} > 300
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "Jobs on {{ $labels.queue }} wait over five minutes. Add workers."}
      - alert: RewardAuditServerErrors
        expr: >
          sum(rate(reward_audit_requests_total{status=~"5.."}[10m]))
          / sum(rate(reward_audit_requests_total[10m])) > 0.02
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: Over 2% of requests fail. See the API's log.}
