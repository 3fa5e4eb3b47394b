"""The `labelsieve` command. Each subcommand imports its work when it runs, so help is quick."""

import atexit
import gc
from typing import Any

import click

from labelsieve import __version__
from labelsieve.cli._audit import audit
from labelsieve.cli._clean import clean
from labelsieve.cli._corrupt import corrupt
from labelsieve.cli._demo import demo
from labelsieve.cli._evaluate import evaluate
from labelsieve.cli._learn import learn
from labelsieve.cli._plan import plan
from labelsieve.cli._predict import predict
from labelsieve.cli._review import review
from labelsieve.cli._stress import stress
from labelsieve.cli._train import train
from labelsieve.errors import InputError


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of the output has left
        except (InputError, OSError) as error:
            raise _BadInput(str(error)) from error
        except MemoryError as error:
            raise _BadInput("Memory ran out. Take fewer rows or columns at a time.") from error


@click.group(
    cls=_Commands,
    commands=[audit, clean, corrupt, demo, evaluate, learn, plan, predict, review, stress, train],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="labelsieve")
def main() -> None:
    """Find the wrong labels in your data, and learn a good model in spite of them."""
    # Else a fifth of a short command goes on looking for garbage among the libraries' objects.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
