"""Shell completion: of commands and options, and of the names that a running system knows."""

from collections.abc import Callable

import click
from click.shell_completion import get_completion_class

from tidebell.errors import TidebellError

LOOKED_AT = 200


def names(path: str, key: str = "name") -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Completes from one of the API's lists, and offers nothing if the system does not answer at once."""

    def complete(_: click.Context, __: click.Parameter, begun: str) -> list[str]:
        from tidebell.client import Client

        try:
            found = Client(timeout=2).get(path, limit=LOOKED_AT, search=begun)["items"]
        except TidebellError:
            return []
        return [it[key] for it in found if it[key].startswith(begun) and it[key].isprintable()]

    return complete


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    For bash or zsh, put this in its startup file: eval "$(tidebell completion SHELL)"
    """
    completer = get_completion_class(shell)
    assert completer is not None
    script = completer(context.find_root().command, {}, "tidebell", "_TIDEBELL_COMPLETE").source()
    # Click's script for bash puts a name on the line unquoted, where its spaces would split it and the rest be run.
    click.echo(script.replace("COMPREPLY+=($value)", """COMPREPLY+=("$(printf %q "$value")")"""))


COMMANDS = (completion,)
