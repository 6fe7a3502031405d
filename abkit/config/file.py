"""Read abkit.toml, or a dictionary like it, and refuse what makes no sense."""

import csv
import re
import tomllib
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from abkit.choices import UNANSWERED
from abkit.config.migration import migrate
from abkit.config.settings import FORMAT, Aggregate, Config, CustomMetric, Experiment
from abkit.errors import InputError, check_format, suggestion
from abkit.names import plain_name
from abkit.urls import without_secrets


class _Typed(str):
    """A value from the command line, which is text until its setting's type says how to read it."""


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot read ({error.strerror}). Check the path given to --config.") from None
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML ({error}). Correct it, and save it as UTF-8.") from None


def apply_overrides(data: dict[str, Any], overrides: Sequence[str]) -> None:
    """Write each KEY=VALUE of --set into the settings."""
    for override in overrides:
        key, equals, value = (part.strip() for part in override.partition("="))
        if not key or not equals or "\n" in key:
            raise InputError(f"--set {without_secrets(override)}: write KEY=VALUE, such as experiment.end=2026-01-31.")
        *sections, name = next(csv.reader([key], delimiter="."))
        table = data
        for section in sections:
            if isinstance(table.get(section), _Typed):
                table[section] = _toml_value(table[section])
            if not isinstance(table := table.setdefault(section, {}), dict):
                raise InputError(f"--set {key}: {section} is a value, and holds no settings. Check the key.")
        before, given = table.get(name), _toml_value(value)
        if not isinstance(given, dict):
            table[name] = _Typed(value)
        elif not sections and isinstance(before, dict):
            table[name] = before | given
        else:
            table[name] = given


def _toml_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return str(text)


def _read_typed(text: str, options: Sequence[msgspec.inspect.Type]) -> Any:
    """TOML, except that text needs no quotes, and a list no brackets. Quotes keep a comma within one name."""
    info = msgspec.inspect
    value = _toml_value(text)
    if isinstance(value, list | dict):
        return value
    takes_text = any(isinstance(option, info.StrType) for option in options)
    takes_list = any(isinstance(option, info.VarTupleType) for option in options)
    is_quoted = isinstance(value, str) and value != text
    if takes_list and is_quoted:
        return [value]
    if takes_list and ("," in text or not takes_text):
        return [_Typed(item.strip()) for item in text.split(",") if item.strip()]
    if takes_text:
        return value if isinstance(value, str) else str(text)
    return value


def typed_settings(overrides: Sequence[str]) -> dict[str, Any]:
    """What these KEY=VALUE pairs would be in abkit.toml, with the unanswered ones."""
    data: dict[str, Any] = {}
    apply_overrides(data, overrides)
    typed: dict[str, Any] = _plain(data, msgspec.inspect.type_info(Config), "--set", "")
    return typed


def _answered(settings: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in settings.items() if not (isinstance(value, str) and value == UNANSWERED)}
    return {name: _answered(value) if isinstance(value, Mapping) else value for name, value in given.items()}


def parse_config(data: Mapping[str, Any], source: str = "config") -> Config:
    check_format(source, _toml_value(str(data.get("format", FORMAT))), FORMAT)
    try:
        config = msgspec.convert(_plain(_answered(data), msgspec.inspect.type_info(Config), source, ""), Config)
    except msgspec.ValidationError as error:
        raise InputError(f"{source}: {str(error).replace('$.', '')}. See docs/configuration.md.") from None
    for zone in (config.time_zone, config.stamp_zone):
        try:
            ZoneInfo(zone)
        except (KeyError, ValueError, OSError):
            raise InputError(f"{source}: unknown time_zone '{zone}'. Use a name such as Europe/Berlin.") from None
    try:
        "a".encode(config.input.encoding)  # Python also has codecs that are not for text, such as hex.
    except (LookupError, ValueError):
        raise InputError(f"{source}: unknown input.encoding. Use a name such as cp1252 or shift_jis.") from None
    if empty := [name for name, table in config.sources.items() if not table.origin and not table.query]:
        raise InputError(f"{source}: sources.{empty[0]} is empty. Give it `from`, `query` or both.")
    for name, metric in config.metrics.items():
        _check_metric(f"{source}: metrics.{name}", name, metric)
    for plan in (config.experiment, *map(config.plan, config.experiments)):
        if plan.burn_in_minutes and plan.design != "switchback":
            raise InputError(f'{source}: burn_in_minutes is for a switchback. Set design = "switchback", or remove it.')
    return migrate(_with_plain_names(config))


def _with_plain_names(config: Config) -> Config:
    """Let a metric be named as its column is spelt in the file."""

    def plain(name: str) -> str:
        return name if name in config.metrics else plain_name(name) or name

    def renamed(plan: Experiment) -> Experiment:
        margins = plan.guardrails and {plain(name): margin for name, margin in plan.guardrails.items()}
        return replace(plan, primary=plan.primary and plain(plan.primary), guardrails=margins)

    winsorize = {plain(name): share for name, share in config.statistics.winsorize.items()}
    return replace(
        config,
        experiment=renamed(config.experiment),
        experiments={name: renamed(plan) for name, plan in config.experiments.items()},
        statistics=replace(config.statistics, winsorize=winsorize),
    )


def _plain(value: Any, kind: msgspec.inspect.Type, source: str, key: str) -> Any:
    """Refuse unknown keys with a suggestion, and let TOML dates and bare numbers stand where text is expected."""
    info = msgspec.inspect
    options = kind.types if isinstance(kind, info.UnionType) else (kind,)
    if isinstance(value, str) and value == UNANSWERED:
        return UNANSWERED
    if isinstance(value, _Typed):
        value = _read_typed(value, options)
    if key.endswith(".guardrails.") and isinstance(value, str | list):
        listed = value.split(",") if isinstance(value, str) else value
        value = {str(name).strip(): 0 for name in listed if str(name).strip()}
    for option in options:
        if isinstance(option, info.StructType) and isinstance(value, Mapping):
            fields = {entry.encode_name: entry.type for entry in option.fields}
            if unknown := [str(name) for name in value if name not in fields]:
                raise InputError(f"{source}: unknown key {key}{unknown[0]}. {suggestion(unknown[0], fields)}")
            return {name: _plain(item, fields[name], source, f"{key}{name}.") for name, item in value.items()}
        if isinstance(option, info.DictType) and isinstance(value, Mapping):
            return {name: _plain(item, option.value_type, source, f"{key}{name}.") for name, item in value.items()}
        if isinstance(option, info.DictType) and isinstance(value, str | list):
            raise InputError(f"{source}: {key[:-1]} takes a value for each name. Write {key}NAME=VALUE.")
        if isinstance(option, info.VarTupleType) and isinstance(value, list):
            return [_plain(item, option.item_type, source, key) for item in value]
        if isinstance(option, info.LiteralType) and isinstance(value, str) and value not in option.values:
            raise InputError(f"{source}: {key[:-1]} cannot be '{value}'. {suggestion(value, map(str, option.values))}")
        if isinstance(option, info.StrType) and type(value) in (int, date, datetime):
            return str(value)
    return value


NOT_PER = {"quantile": ("session", "impression"), "distinct": ("impression", "viewing"), "funnel": ("viewing",)}


def _check_metric(place: str, name: str, metric: CustomMetric) -> None:
    if not re.fullmatch(r"\w+", name):
        raise InputError(f"{place}: use only letters, digits and _ in the name, and put the rest in its label.")
    needs = {
        "sum": {"value"},
        "distinct": {"value"},
        "ratio": {"numerator", "denominator"},
        "quantile": {"value", "quantile"},
        "funnel": {"steps"},
    }
    takes = {"any": {"where"}, "ratio": set[str](), "quantile": {"where"}, "funnel": set[str]()}
    parts: list[CustomMetric | Aggregate | None] = [metric, metric.numerator, metric.denominator]
    for part in filter(None, parts):
        given = set(msgspec.to_builtins(part)) - {"type", "window_days", "good", "label", "per", "experiments"}
        required = needs.get(part.type, set())
        if missing := required - given:
            raise InputError(f"{place}: a {part.type} needs `{min(missing)}`. Add it.")
        if needless := given - required - takes.get(part.type, {"where", "cap"}):
            raise InputError(f"{place}: `{min(needless)}` has no meaning in a {part.type}. Remove it.")
        if metric.per in NOT_PER.get(part.type, ()):
            raise InputError(f"{place}: a {part.type} cannot be per {metric.per}. Remove `per`.")
        if part.cap and part is metric and metric.per != "user":
            raise InputError(
                f"{place}: `cap` limits a user's total, so it distorts a value per {metric.per}. Remove it."
            )
    if metric.type == "funnel" and metric.per == "impression" and metric.window_days:
        raise InputError(f"{place}: the windows in [definitions] apply to a funnel per impression. Remove window_days.")
