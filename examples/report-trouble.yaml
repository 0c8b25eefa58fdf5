# One workflow that reports every failed, skipped and missed run.
triggers:
  Failed:
    event: {type: WorkItem.Failed}
    attributes:
      Subject: {type: string, value: "${{ event.workflow }} failed"}
  Skipped:
    event: {type: WorkItem.Skipped}
    attributes:
      Subject: {type: string, value: "${{ event.workflow }} was skipped"}
  Missed:
    event: {type: Scheduler.Missed}
    attributes:
      Subject: {type: string, value: "${{ event.schedule_name }} missed ${{ event.count }}"}

workflows:
  Report Trouble:
    triggers: [Failed, Skipped, Missed]
    steps:
      - do: email
        with:
          to: operations@example.com
          subject: ${{ attributes.Subject }}
          body: ${{ event.reason }}
        retry: {attempts: 5, delay: 1m}
