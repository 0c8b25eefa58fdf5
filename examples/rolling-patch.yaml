# Two days after the second Tuesday, patch the web farm two servers at a time.
# patch-server, reboot-server and check-server stand for your own programs.
time_zone: America/New_York

resource_groups:
  Web Farm: {computers: [web-01, web-02, web-03, web-04, web-05]}

timetables:
  Patch Nights:
    ranges:
      Web Farm: {monthly: {the: second, day: tuesday}, offset: 2d, at: "22:00", duration: 4h}
  Change Freeze:
    ranges:
      Year End: {yearly: {month: dec, day: 8}, duration: 28d}

schedules:
  Patching:
    time_ranges: {of: [Patch Nights]}

workflows:
  Rolling Patch:
    triggers: [{schedule: Patching, event_type: start}]
    overlap: skip
    steps:
      - id: find
        do: find_computers
        with:
          resource: ${{ event.time_range_name }}
      - id: each
        for_each: ${{ steps.find.computers }}
        concurrency: 2  # After one failure no more begin.
        steps:
          - do: set_maintenance_mode  # Cleared however the work item ends.
            with:
              computers: ${{ item }}
          - id: patch
            do: command
            with: {run: [patch-server, "${{ item }}"]}
            repeatable: true
            timeout: 4h
          - id: reboot
            do: command
            with: {run: [reboot-server, "${{ item }}"]}
            start_only: {window_left: 20m, not_during: [Change Freeze]}
          - id: check
            do: command
            with: {run: [check-server, "${{ item }}"]}
            repeatable: true
            retry: {attempts: 5, delay: 30s}
          - do: clear_maintenance_mode
            with:
              computers: ${{ item }}
