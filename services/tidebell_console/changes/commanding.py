"""Publishes a command, and waits for its service's answer."""

import uuid

import orjson

from tidebell_console.changes import waiting
from tidebell_console.errors import BadInput, Refused, Unanswered
from tidebell_contracts import api, commands, events
from tidebell_runtime.messages import command_message
from tidebell_runtime.service import Runtime


def send(runtime: Runtime, command: commands.ScheduleCommand | commands.WorkItemCommand) -> api.Answer:
    command.catalog, command_id = runtime.definitions.catch_up().version, uuid.uuid4().hex
    if isinstance(command, commands.ScheduleCommand):
        service, key = "schedules", command.schedule
    else:
        service, key = "work-items", command.work_item
    runtime.log.publish([command_message(command, command_id, events.CONSOLE, key, runtime.clock())])
    sql = "SELECT answer FROM answers WHERE command_id = ?"
    if (text := waiting.until(runtime.store, service, lambda transaction: transaction.one(sql, command_id))) is None:
        raise Unanswered(f"the {service} service has not answered. The command is in the log, and it will carry it out")
    answer = orjson.loads(text)
    if not answer["accepted"]:
        raise (BadInput if answer["result"].get("bad_input") else Refused)(answer["message"])
    return api.Answer(message=answer["message"], result=answer["result"])
