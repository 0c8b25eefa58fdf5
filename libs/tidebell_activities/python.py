"""The `python` activity."""

import pkgutil
import traceback
from collections.abc import Callable, Coroutine
from functools import cache
from types import CoroutineType
from typing import Annotated, Any

from pydantic import Field

from .context import Context, running
from .definition import Inputs, Outputs, StepFailed, activity
from .text import WRITTEN_OUT, Data


class PythonInputs(Inputs):
    function: Annotated[str, Field(pattern=r"^\w+(\.\w+)*:\w+(\.\w+)*$"), WRITTEN_OUT] = Field(
        description="`package.module:name`, which the service must be able to import. It cannot be an expression."
    )
    args: dict[str, Data] = Field(default_factory=dict, description="Keyword arguments.")


class PythonOutputs(Outputs):
    result: Any = Field(description="What the function returned, as JSON.")


@activity("python")
def python(inputs: PythonInputs, context: Context) -> PythonOutputs:
    """Call a Python function, plain or `async`, inside the service's process."""
    function = _import(inputs.function)
    token = running.set(context)
    try:
        result = function(**inputs.args)
        return PythonOutputs(result=_wait(result, context) if isinstance(result, CoroutineType) else result)
    except StepFailed:
        raise
    except BaseException as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = "" if place.filename == __file__ else f" ({place.filename}, line {place.lineno})"
        raise StepFailed(f"{inputs.function} raised {type(error).__name__}: {error}{where}") from error
    finally:
        running.reset(token)


@cache
def _import(name: str) -> Callable[..., Any]:
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(name)
    except Exception as error:
        raise StepFailed(f"Could not import {name}. {type(error).__name__}: {error}") from error
    return function


def _wait(coroutine: Coroutine[Any, Any, Any], context: Context) -> Any:
    import asyncio

    async def stoppable() -> Any:
        task = asyncio.create_task(coroutine)
        context.on_stop(lambda: task.done() or task.get_loop().call_soon_threadsafe(task.cancel))
        return await task

    return asyncio.run(stoppable())
