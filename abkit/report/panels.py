"""The sections of a page, sorted into the panels of each experiment's contents bar."""

from collections import Counter
from dataclasses import dataclass, replace

from abkit.report.content import Content
from abkit.report.overview import detailed
from abkit.report.sections import PANELS, SUMMARY, Section, sections
from abkit.results.analysis import Analysis, Experiment

Panels = dict[str, list[tuple[Section, Content]]]


@dataclass(frozen=True)
class Layout:
    """The panels of each experiment, and by section the notes that hold for them all, which those then lack."""

    experiments: list[tuple[Experiment, Panels]]
    shared: dict[str, list[str]]


def layout(analysis: Analysis) -> Layout:
    experiments = detailed(analysis)
    written = [sections(analysis, experiment) for experiment in experiments]
    said = Counter(
        (section.title, note)
        for pairs in written
        for section, content in pairs
        if section.panel != SUMMARY
        for note in dict.fromkeys(content.notes)
    )
    shared: dict[str, list[str]] = {}
    for (title, note), times in said.items():
        if times == len(experiments) > 1:
            shared.setdefault(title, []).append(note)
    return Layout([(one, _panels(one, pairs, shared)) for one, pairs in zip(experiments, written, strict=True)], shared)


def _panels(experiment: Experiment, written: list[tuple[Section, Content]], shared: dict[str, list[str]]) -> Panels:
    panels: Panels = {title: [] for title in PANELS}
    for section, whole in written:
        content = replace(whole, notes=[note for note in whole.notes if note not in shared.get(section.title, ())])
        if content or section.panel == SUMMARY or section.is_drawn(experiment):
            panels[section.panel].append((section, content))
    return {title: pairs for title, pairs in panels.items() if pairs}
