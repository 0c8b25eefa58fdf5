"""The topics, by their names without an installation's prefix."""

DEFINITIONS = "tidebell.definitions"
SCHEDULE_COMMANDS = "tidebell.schedule.commands"
SCHEDULE_HISTORY = "tidebell.schedule.history"
EVENTS = "tidebell.events"
WORK_ITEM_COMMANDS = "tidebell.work-item.commands"
WORK_ITEM_HISTORY = "tidebell.work-item.history"
DEAD_LETTERS = "tidebell.dead-letters"

ALL = (DEFINITIONS, SCHEDULE_COMMANDS, SCHEDULE_HISTORY, EVENTS, WORK_ITEM_COMMANDS, WORK_ITEM_HISTORY, DEAD_LETTERS)
HISTORIES = frozenset({SCHEDULE_HISTORY, WORK_ITEM_HISTORY})

# These have one partition. Their readers need one order, and their writers take turns anyway.
ORDERED = HISTORIES | {DEFINITIONS, SCHEDULE_COMMANDS, DEAD_LETTERS}

MAX_RECORD_BYTES = 10 * 1024 * 1024
