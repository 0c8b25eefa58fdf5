# Something for every page of the console.
time_zone: Europe/Berlin

resource_groups:
  Exchange Servers: {computers: [exch-01, exch-02]}
  Web Farm: {computers: [web-01, web-02, web-03]}
  Databases: {computers: [db-01, db-02]}

timetables:
  Maintenance Periods:
    ranges:
      Exchange Servers: {weekly: {days: [tue, thu]}, at: "09:00", duration: 6h}
      Web Farm: {weekly: {days: [mon, thu, sat]}, at: "11:00", until: "17:30"}
      Databases: {weekly: {days: [wed, sun]}, at: "20:00", duration: 10h}
  Freezes:
    ranges:
      Release Freeze: {once: 2027-01-08 12:00, until: 2027-01-10 00:00}
  Holidays:
    holidays: {country: DE, subdivision: BY}

schedules:
  Server Maintenance:
    time_ranges: {of: [Maintenance Periods]}
    not_during: [Freezes]
  Nightly Backup: {daily: {}, at: "02:30"}
  Morning Report: {weekly: {days: [weekday]}, at: "08:00", not_during: [Holidays], always_active: true, on_missed: skip}
  Disk Check: {every: 2h, always_active: true}
  Quarterly Audit: {monthly: {every: 3, the: last, day: friday}, at: "16:00", starts: 2027-01-01}

named_events:
  Start of Maintenance:
    type: Scheduler.Event
    all: {schedule_name: Server Maintenance, event_type: Start of Time Range}

triggers:
  Scheduled Maintenance:
    named_event: Start of Maintenance
    attributes:
      Customer: {value: "${{ event.time_range_name }}"}

workflows:
  Maintain Servers:
    triggers: [Scheduled Maintenance]
    steps:
      - id: find
        do: find_computers
        with: {resource: "${{ attributes.Customer }}"}
        next: [{if: "size(steps.find.computers) == 0", to: leave}, {to: enter}]
      - {id: enter, do: set_maintenance_mode, with: {computers: "${{ steps.find.computers }}"}, on_error: leave}
      - id: patch
        for_each: ${{ steps.find.computers }}
        steps:
          - {id: update, do: log, with: {message: "Patching ${{ item }}"}}
          - {id: reboot, do: pause, with: {for: 5m}}
      - {id: wait, do: wait_for_scheduled_event, with: {schedule_name: Server Maintenance, event_type: end}}
      - {id: leave, do: clear_maintenance_mode, with: {computers: "${{ steps.find.computers }}"}}
    finally:
      - {id: report, do: log, with: {message: "${{ work_item.outcome }}"}}
  Back Up:
    triggers: [{schedule: Nightly Backup}]
    steps:
      - {id: snapshot, do: pause, with: {for: 12m}}
      - {id: verify, do: log, with: {message: verified}}
  Deploy:
    triggers: [{event: {type: Deploy.Requested}}]
    steps:
      - {id: find, do: find_computers, with: {resource: "${{ event.group }}"}}
      - {id: announce, do: log, with: {message: "${{ event.version }}"}}
