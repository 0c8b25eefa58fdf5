# Every four hours, download a remote file, delete it there, and send an e-mail.
# A run that finds no file fails, and the next run still happens.
# Set TIDEBELL_SMTP_URL and TIDEBELL_SMTP_FROM, and have the server's key in known_hosts.
schedules:
  Every Four Hours: {every: 4h}

workflows:
  Fetch Report:
    triggers: [{schedule: Every Four Hours}]
    overlap: skip
    steps:
      - id: fetch
        do: move_files
        with:
          from: sftp://reports@files.example.com/outbox/report.csv
          to: /srv/reports/${{ event.id }}.csv
      - do: email
        with:
          to: operations@example.com
          subject: The report of ${{ event.time }}
          attachments: ${{ steps.fetch.files }}
