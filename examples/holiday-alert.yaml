# An alert on a national holiday waits for the next business day.
time_zone: America/New_York

timetables:
  National Holidays:
    holidays: {country: US}
  Business Hours:
    ranges:
      Weekday: {weekly: {days: [weekday]}, at: "09:00", until: "17:00"}

workflows:
  Handle Alert:
    triggers:
      - event: {type: Monitoring.Alert, none: {severity: critical}}
    steps:
      - id: holiday
        do: check_time
        with: {ranges: [National Holidays]}
        next:
          - {if: "${{ steps.holiday.in_time_range }}", to: rest}
          - {to: notify}
      - id: rest
        do: pause
        with: {only_during: [Business Hours], not_during: [National Holidays]}
      - id: notify
        do: email
        with:
          to: operations@example.com
          subject: "Alert: ${{ event.summary }}"
