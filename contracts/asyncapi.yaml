asyncapi: '3.0.0'
info:
  title: Tidebell
  version: '1'
  description: Every message is a CloudEvent. Readers ignore fields that they don't know, and expect a record twice. An installation's
    TIDEBELL_TOPIC_PREFIX goes before each address.
defaultContentType: application/cloudevents+json
channels:
  definitions:
    address: tidebell.definitions
    bindings:
      kafka:
        partitions: 1
    messages:
      Definitions.Part:
        summary: The message's subject is the apply's id. The texts of parts 0 to `parts - 1`, joined, are an Apply.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Definitions.Part.json
        bindings:
          kafka:
            key:
              type: string
              description: The apply's id, or the token's name.
      Access.TokenCreated:
        summary: Void if a token of that name stands already.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Access.TokenCreated.json
        bindings:
          kafka:
            key:
              type: string
              description: The apply's id, or the token's name.
      Access.TokenRevoked:
        summary: Its sessions and sign-in links end with it.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Access.TokenRevoked.json
        bindings:
          kafka:
            key:
              type: string
              description: The apply's id, or the token's name.
      Access.TicketSpent:
        summary: A sign-in link was used, or a session was ended. Only the first such message about a ticket counts.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Access.TicketSpent.json
        bindings:
          kafka:
            key:
              type: string
              description: The apply's id, or the token's name.
  schedule-commands:
    address: tidebell.schedule.commands
    bindings:
      kafka:
        partitions: 1
    messages:
      Schedule.RunNow:
        summary: Raises an event now, leaving the timetable as it is.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Schedule.RunNow.json
        bindings:
          kafka:
            key:
              type: string
              description: The schedule's name.
      Schedule.Switch:
        summary: Enables or disables a schedule.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Schedule.Switch.json
        bindings:
          kafka:
            key:
              type: string
              description: The schedule's name.
      Schedule.Backfill:
        summary: Raises the past occurrences from `first` to `last` that were never raised.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Schedule.Backfill.json
        bindings:
          kafka:
            key:
              type: string
              description: The schedule's name.
      Schedule.SkipWindow:
        summary: Drops the coming window that starts at `start`, or else the next one.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Schedule.SkipWindow.json
        bindings:
          kafka:
            key:
              type: string
              description: The schedule's name.
      Schedule.MoveEnd:
        summary: Extends an open window by `seconds` or to `until`; with neither, closes it now.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Schedule.MoveEnd.json
        bindings:
          kafka:
            key:
              type: string
              description: The schedule's name.
      Schedule.Await:
        summary: 'From the work-item service: the first work item began to wait on a schedule, or the last one stopped.'
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Schedule.Await.json
        bindings:
          kafka:
            key:
              type: string
              description: The schedule's name.
  schedule-history:
    address: tidebell.schedule.history
    bindings:
      kafka:
        partitions: 1
    messages:
      Schedule.History:
        summary: What happened to a schedule.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Schedule.History.json
        bindings:
          kafka:
            key:
              type: string
              description: The schedule's name.
  events:
    address: tidebell.events
    messages:
      Scheduler.Event:
        summary: A schedule's occurrence. The envelope's `time` is the scheduled instant.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Scheduler.Event.json
        bindings:
          kafka:
            key:
              type: string
              description: From a schedule, `/tidebell/schedules/SCHEDULE` or `/tidebell/schedules/SCHEDULE/RANGE`. From a
                work item, the event's subject. Through the API, the event's source. Other producers choose their own, or
                none.
      Scheduler.Missed:
        summary: Occurrences of one schedule and range that were late and not raised.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Scheduler.Missed.json
        bindings:
          kafka:
            key:
              type: string
              description: From a schedule, `/tidebell/schedules/SCHEDULE` or `/tidebell/schedules/SCHEDULE/RANGE`. From a
                work item, the event's subject. Through the API, the event's source. Other producers choose their own, or
                none.
      Scheduler.WindowMoved:
        summary: A person moved an open window's end.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Scheduler.WindowMoved.json
        bindings:
          kafka:
            key:
              type: string
              description: From a schedule, `/tidebell/schedules/SCHEDULE` or `/tidebell/schedules/SCHEDULE/RANGE`. From a
                work item, the event's subject. Through the API, the event's source. Other producers choose their own, or
                none.
      WorkItem.Failed:
        summary: A work item failed or was skipped.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/WorkItem.Failed.json
        bindings:
          kafka:
            key:
              type: string
              description: From a schedule, `/tidebell/schedules/SCHEDULE` or `/tidebell/schedules/SCHEDULE/RANGE`. From a
                work item, the event's subject. Through the API, the event's source. Other producers choose their own, or
                none.
      WorkItem.Skipped:
        summary: A work item failed or was skipped.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/WorkItem.Skipped.json
        bindings:
          kafka:
            key:
              type: string
              description: From a schedule, `/tidebell/schedules/SCHEDULE` or `/tidebell/schedules/SCHEDULE/RANGE`. From a
                work item, the event's subject. Through the API, the event's source. Other producers choose their own, or
                none.
      OtherEvent:
        summary: An event of any other type, from another producer or a `publish_event` step.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/OtherEvent.json
        bindings:
          kafka:
            key:
              type: string
              description: From a schedule, `/tidebell/schedules/SCHEDULE` or `/tidebell/schedules/SCHEDULE/RANGE`. From a
                work item, the event's subject. Through the API, the event's source. Other producers choose their own, or
                none.
  work-item-commands:
    address: tidebell.work-item.commands
    messages:
      WorkItem.HandleEvent:
        summary: 'From the matcher, for every event: start these work items, and deliver it to the waits that it ends.'
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/WorkItem.HandleEvent.json
        bindings:
          kafka:
            key:
              type: string
              description: The work item's id. For an event, the event's key, or an id derived from the event.
      WorkItem.LookAgain:
        summary: 'From the schedule service: an awaited schedule was enabled, and its last occurrence may have passed meanwhile.'
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/WorkItem.LookAgain.json
        bindings:
          kafka:
            key:
              type: string
              description: The work item's id. For an event, the event's key, or an id derived from the event.
      WorkItem.Cancel:
        summary: Stops a work item. Its `finally` steps still run, unless they are running already and `force` is set.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/WorkItem.Cancel.json
        bindings:
          kafka:
            key:
              type: string
              description: The work item's id. For an event, the event's key, or an id derived from the event.
      WorkItem.Retry:
        summary: Resumes a failed, cancelled or skipped work item where it stopped, or at `step`.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/WorkItem.Retry.json
        bindings:
          kafka:
            key:
              type: string
              description: The work item's id. For an event, the event's key, or an id derived from the event.
  work-item-history:
    address: tidebell.work-item.history
    bindings:
      kafka:
        partitions: 1
    messages:
      WorkItem.History:
        summary: What happened to a work item.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/WorkItem.History.json
        bindings:
          kafka:
            key:
              type: string
              description: The work item's id.
  dead-letters:
    address: tidebell.dead-letters
    bindings:
      kafka:
        partitions: 1
    messages:
      Tidebell.DeadLetter:
        summary: A message that could not be read or acted on. `value` and the headers' values are in base64.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Tidebell.DeadLetter.json
        bindings:
          kafka:
            key:
              type: string
              description: The topic that the message was on.
      Tidebell.DeadLetterResent:
        summary: Someone sent the dead letter with the id `letter` to its topic again.
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/Tidebell.DeadLetterResent.json
        bindings:
          kafka:
            key:
              type: string
              description: The topic that the message was on.
operations:
  publish-definitions:
    action: send
    channel:
      $ref: '#/channels/definitions'
  publish-schedule-commands:
    action: send
    channel:
      $ref: '#/channels/schedule-commands'
  publish-schedule-history:
    action: send
    channel:
      $ref: '#/channels/schedule-history'
  publish-events:
    action: send
    channel:
      $ref: '#/channels/events'
  publish-work-item-commands:
    action: send
    channel:
      $ref: '#/channels/work-item-commands'
  publish-work-item-history:
    action: send
    channel:
      $ref: '#/channels/work-item-history'
  publish-dead-letters:
    action: send
    channel:
      $ref: '#/channels/dead-letters'
  take-events:
    action: receive
    channel:
      $ref: '#/channels/events'
