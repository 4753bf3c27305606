"""Finds rule files, and links their rules to each other and to the built-ins."""

import contextlib
import graphlib
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from importlib import resources
from pathlib import Path

from ..errors import Position, UserError
from ..ir.graph import applications
from ..syntax.limits import LARGEST_FILE
from ..syntax.source import TOO_DEEP
from .faults import Faults
from .formulas import parse_formulas
from .names import RuleNames
from .params import settle_params
from .python_rules import read_python_rules
from .rule import Rule, declare
from .spec import Declaration, Key
from .yaml_rules import read_yaml_rules

_SUFFIXES = (".yaml", ".yml", ".py")
_WRITTEN_BY_VJPGEN = re.compile(rb"# .*, written by `vjpgen \w+`\.")
_INSTALLED = Path(str(resources.files("vjpgen.rules")))
_built_in_folder = ContextVar("built_in_folder", default=_INSTALLED)


def built_in_folder() -> Path:
    """Where the built-in rules are installed."""
    return _built_in_folder.get()


@contextlib.contextmanager
def built_ins_from(folder: Path) -> Iterator[None]:
    """Takes another revision of the built-in rules for the installed one."""
    token = _built_in_folder.set(folder)
    try:
        yield
    finally:
        _built_in_folder.reset(token)


class _BuiltIns(Mapping[str, Rule]):
    """A rule is read when it is asked for, with those that it uses. Most programs need few."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.RLock()
        self._homes = {name: x for x in rule_files(folder) for name in _likely_rules(x[0])}
        self._declarations = cache(_declarations_in)
        self._declared: dict[str, Rule] = {}
        self._ready: dict[str, Rule] = {}
        self._is_parsing = self._is_whole = False

    def __getitem__(self, name: str) -> Rule:
        if name in self._ready or name not in self._homes or self._is_whole:
            return self._ready[name]
        with self._lock:
            try:
                if name not in self._declared:
                    self._declared[name] = declare(self._declarations(self._homes[name])[name])
                    self._declared[name].is_shipped = True
                if not self._is_parsing:
                    self._parse_declared()
            except (KeyError, UserError):
                return self._whole()[name]  # which reports every fault
            return self._declared[name]

    def _parse_declared(self) -> None:
        self._is_parsing = True
        try:
            while waiting := [x for x in self._declared.values() if not hasattr(x, "params")]:
                for rule in waiting:
                    _parse(rule, RuleNames(rule, self, self), Faults())
            self._ready |= self._declared
        finally:
            self._is_parsing = False

    def _whole(self) -> dict[str, Rule]:
        with self._lock:
            if not self._is_whole:
                declarations = _read(rule_files(self._folder), faults := Faults())
                self._ready = self._declared = _link(declarations, None, faults, self._declared)
                self._is_whole = True
        return self._ready

    def __iter__(self) -> Iterator[str]:
        return iter(self._whole())

    def __len__(self) -> int:
        return len(self._whole())


_built_ins = cache(_BuiltIns)


def built_in_rules() -> Mapping[str, Rule]:
    """The rules that ship with vjpgen."""
    return _built_ins(built_in_folder())


def load_rules(paths: Sequence[Path]) -> dict[str, Rule]:
    """The rules in these files and folders, by name."""
    if [path.resolve() for path in paths] == [built_in_folder().resolve()]:
        return dict(built_in_rules())
    faults = Faults()
    files: dict[Path, tuple[Path, str]] = {}
    for path in paths:
        with faults.noted():
            for file, origin in rule_files(path):
                files.setdefault(file.resolve(), (file, origin))
    return _link(_read(files.values(), faults), built_in_rules(), faults)


def link_rules(declarations: Iterable[Declaration]) -> dict[str, Rule]:
    """A user's rules, which may use each other and the built-ins."""
    return _link(declarations, built_in_rules(), Faults())


def _is_rule_file(file: Path) -> bool:
    if file.suffix.lower() not in _SUFFIXES or not file.is_file():
        return False
    with contextlib.suppress(OSError), file.open("rb") as stream:  # the output may lie among them
        return not _WRITTEN_BY_VJPGEN.match(stream.readline(1000))
    return True


def rule_files(path: Path) -> Iterator[tuple[Path, str]]:
    """Each rule file, with a name for it that does not depend on the working directory."""
    if path.is_dir():
        for file in sorted(path.rglob("*"), key=lambda file: file.parts):
            relative = file.relative_to(path)
            if not any(part.startswith(".") for part in relative.parts) and _is_rule_file(file):
                yield file, (path.resolve().name / relative).as_posix()
    elif not path.exists():
        raise UserError("there is no such file or folder", Position(str(path)))
    elif path.suffix.lower() not in _SUFFIXES:
        raise UserError("a rule file ends in .yaml, .yml or .py", Position(str(path)))
    else:
        yield path, path.name


def _read(files: Iterable[tuple[Path, str]], faults: Faults) -> list[Declaration]:
    declarations = []
    for file, origin in files:
        try:
            if file.suffix.lower() == ".py":
                declarations += read_python_rules(file, origin)
            else:
                declarations += read_yaml_rules(file, origin, faults)
        except OSError as error:
            faults.add(UserError(f"cannot read this: {error.strerror}", Position(str(file))))
        except UserError as error:
            faults.add(error, *_likely_rules(file))
    return declarations


def _declarations_in(home: tuple[Path, str]) -> dict[str, Declaration]:
    declarations = _read([home], faults := Faults())
    faults.raise_any()
    return {x.name: x for x in declarations}


def _likely_rules(file: Path) -> list[str]:
    """The names that a file seems to give to rules, without parsing it."""
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        return re.findall(r"(?m)^(?:def )?(\w+)[:(]", stream.read(LARGEST_FILE))


def _link(
    declarations: Iterable[Declaration],
    built_in: Mapping[str, Rule] | None,
    faults: Faults,
    declared: Mapping[str, Rule] | None = None,
) -> dict[str, Rule]:
    """Those that are `declared` already stay the same objects."""
    rules: dict[str, Rule] = {}
    by_file_name: dict[str, Rule] = {}
    for declaration in declarations:
        with faults.noted(declaration.name):
            rule = declare(declaration)
            rule.is_shipped = built_in is None
            # Names that differ in case alone would be one file on macOS and Windows.
            first = by_file_name.setdefault(rule.name.casefold(), rule)
            if first is not rule:
                message = f"duplicate rule: '{first.name}' is already at {first.position}"
                raise declaration.error(message)
            rules[rule.name] = (declared or {}).get(rule.name, rule)
    parsed = []
    for rule in rules.values():
        with faults.noted():
            if not hasattr(rule, "params"):
                outer = rules if built_in is None else built_in
                _parse(rule, RuleNames(rule, rules, outer, faults=faults), faults)
            parsed.append(rule)
    _refuse_cycles(parsed, faults)
    faults.raise_any()
    return dict(sorted(rules.items()))


def _parse(rule: Rule, names: RuleNames, faults: Faults) -> None:
    before = len(faults.errors)
    try:
        rule.formulas = parse_formulas(rule, lambda x: replace(names, namespace=x.namespace))
    except RecursionError:
        raise rule.declaration.error(TOO_DEEP) from None
    except UserError:
        spec = rule.declaration.spec
        texts: dict[Key, str | None] = {
            (key,): getattr(spec, key) for key in ("definition", "forward", "domain")
        }
        texts |= {("backward", name): text for name, text in (spec.backward or {}).items()}
        for key, text in texts.items():  # the syntax of those that were not reached
            with faults.noted():
                rule.declaration.source(text or "0", *key)
        raise
    if len(faults.errors) == before:  # a kind is inferred from whole formulas
        rule.params = settle_params(rule)


def _refuse_cycles(rules: Iterable[Rule], faults: Faults) -> None:
    """A backward may use any rule, its own too; only definitions and forwards must bottom out."""
    uses = {
        rule: [
            node.op
            for block in (rule.formulas.definition, rule.formulas.forward)
            for node in applications(block)
            if isinstance(node.op, Rule)
        ]
        for rule in rules
    }
    while True:
        try:
            return graphlib.TopologicalSorter(uses).prepare()
        except graphlib.CycleError as error:
            cycle: list[Rule] = error.args[1][::-1]
        names = " -> ".join(rule.name for rule in cycle)
        faults.add(cycle[0].declaration.error(f"rules define each other in a cycle: {names}"))
        del uses[cycle[0]]
