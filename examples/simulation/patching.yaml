# Patches the servers of two customers on Saturday night, one customer at a time, and follows change requests.
time_zone: Europe/Berlin

resource_groups:
  Customer A: {computers: [a-01, a-02]}
  Customer B: {computers: [b-01]}

timetables:
  Windows:
    ranges:
      Customer A: {weekly: {days: [saturday]}, at: "01:00", duration: 2h}
      Customer B: {weekly: {days: [saturday]}, at: "02:00", duration: 1h}

schedules:
  Patch Night:
    time_ranges: {of: [Windows]}

workflows:
  Patch:
    triggers: [{schedule: Patch Night, event_type: start}]
    exclusive: [patch server]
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
        for_each: ${{ steps.find.computers }}
        timeout: 2h
        do: command
        with:
          run: [patch-server, "${{ item }}"]

  Change:
    triggers: [{event: {type: Change.Requested}}]
    steps:
      - id: approval
        do: wait_for_event
        with:
          type: Change.Approved
          all:
            ticket: ${{ event.ticket }}
      - id: tell
        do: http
        with:
          url: https://changes.example/done
