"""Runs a Python file of the user's, reporting what goes wrong in it as the user's mistake."""

import traceback
from pathlib import Path
from typing import Any

from ..errors import Position, UserError


def run_file(path: Path, namespace: dict[str, Any]) -> None:
    try:
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), namespace)  # noqa: S102
    except SyntaxError as error:
        where = Position(error.filename or str(path), error.lineno or 1, error.offset or 1)
        raise UserError(f"this is not valid Python: {error.msg}", where) from None
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        where = Position(str(path), (frames[-1].lineno or 1) if frames else 1)
        message = f"running this file raised {type(error).__name__}: {error}"
        raise UserError(message, where) from None
