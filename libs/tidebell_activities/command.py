"""The `command` activity."""

import os
import shutil
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from . import process
from .context import Context
from .definition import Inputs, Outputs, StepFailed, activity
from .limits import shorten
from .text import Numbers, Word

INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR")


def _refuse_shell_line(value: Any) -> Any:
    if isinstance(value, str):
        raise ValueError("must be a list of arguments, such as [systemctl, restart, nginx], and not a shell line")
    return value


class CommandInputs(Inputs):
    run: Annotated[list[Word], Field(min_length=1), BeforeValidator(_refuse_shell_line)] = Field(
        description="The program and its arguments. No shell interprets them."
    )
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Word] = Field(
        default_factory=dict, description="Variables to add to the minimal environment."
    )
    cwd: str | None = Field(None, min_length=1, description="The working folder. By default, the service's.")
    stdin: str = Field("", description="Text for the program's standard input.")
    ok_exit_codes: Numbers = Field([0], description="The exit codes that count as success.")


class CommandOutputs(Outputs):
    exit_code: int = Field(description="Negative if a signal ended the program.")
    stdout: str = Field(description="Standard output, read as UTF-8.")
    stderr: str = Field(description="Standard error, read as UTF-8.")


@activity("command")
def command(inputs: CommandInputs, context: Context) -> CommandOutputs:
    """Run a program on the machine of the work-item service, and wait for it."""
    env = {
        "PATH": os.defpath,
        **{name: context.environment[name] for name in INHERITED if name in context.environment},
        "TIDEBELL_STEP_KEY": context.key,
        "TIDEBELL_ATTEMPT": str(context.attempt),
        "TIDEBELL_WORK_ITEM": context.work_item,
        "TIDEBELL_STEP": context.step,
        **inputs.env,
    }
    name, *arguments = inputs.run
    if inputs.cwd and not Path(inputs.cwd).is_dir():
        raise StepFailed(f"Could not run {name}: there is no folder {inputs.cwd}.")
    program = shutil.which(Path(inputs.cwd or "", name).absolute() if "/" in name else name, path=env["PATH"])
    if program is None:
        raise StepFailed(f"Could not run {name}: there is no such program, or it is not executable.")

    finished = process.run([str(program), *arguments], env, inputs.cwd, inputs.stdin.encode(), context)
    outputs = CommandOutputs(**finished._asdict())
    if context.stopped:
        raise StepFailed(f"{name} was stopped.", outputs)
    if (code := finished.exit_code) not in inputs.ok_exit_codes:
        ending = f"exited with {code}" if code >= 0 else f"was ended by signal {-code}"
        raise StepFailed(f"{name} {ending}. {shorten(finished.stderr or finished.stdout, 600)}", outputs)
    return outputs
