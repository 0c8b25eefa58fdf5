# A nightly clean-up that never overlaps itself or the backup. back-up stands for your own program.
time_zone: Europe/London

schedules:
  Backup Time: {daily: {}, at: "01:00"}
  Clean-up Time: {daily: {}, at: "02:00"}

workflows:
  Backup:
    triggers: [{schedule: Backup Time}]
    exclusive: [archive]
    overlap: skip
    steps:
      - do: command
        with: {run: [back-up, /srv/archive]}
        timeout: 2d

  Clean Up:
    triggers: [{schedule: Clean-up Time}]
    exclusive: [archive]
    overlap: skip
    steps:
      - do: clean_up
        with: {path: /srv/archive, older_than: 30d}
