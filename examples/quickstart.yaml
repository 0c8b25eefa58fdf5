# The main job in miniature: two customers' windows open every ten seconds, and overlap.
resource_groups:
  Customer A: {computers: [exch-a-01, exch-a-02]}
  Customer B: {computers: [web-b-01, web-b-02, web-b-03]}

timetables:
  Maintenance Periods:
    ranges:
      Customer A: {quartz: "0/10 * * * * ?", duration: 6s}
      Customer B: {quartz: "5/10 * * * * ?", duration: 7s}

schedules:
  Server Maintenance:
    time_ranges: {of: [Maintenance Periods], events: [start, end]}

workflows:
  Maintain Servers:
    triggers:
      - {schedule: Server Maintenance, event_type: Start of Time Range}
    steps:
      - id: find
        do: find_computers
        with:
          resource: ${{ event.time_range_name }}
      - id: enter
        do: set_maintenance_mode
        with:
          computers: ${{ steps.find.computers }}
      - id: patch
        do: log
        with:
          message: Patching ${{ size(steps.find.computers) }} computers
      - id: wait
        do: wait_for_scheduled_event
        with:
          schedule_name: Server Maintenance
          event_type: End of Time Range
      - id: leave
        do: clear_maintenance_mode
        with:
          computers: ${{ steps.find.computers }}
