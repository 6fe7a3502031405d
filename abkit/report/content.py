"""What a section of a report holds, in any format."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Finding:
    """A line that opens with a `label`, and takes its colour from `tone`."""

    label: str
    subject: str
    text: str
    tone: str
    next_step: str = ""


@dataclass(frozen=True)
class Row:
    """A variant's line in a table, which takes its colour from `tone`."""

    cells: list[str]
    tone: str


@dataclass(frozen=True)
class Table:
    """The first row is the header. The terminal shows only `brief` columns, and HTML hides a `folded` table.

    A table of one `variant` is folded too, unless that variant comes first.
    """

    rows: list[list[str]]
    title: str = ""
    brief: int | None = None
    folded: bool = False
    variant: str | None = None


@dataclass(frozen=True)
class Content:
    findings: list[Finding] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.findings or self.tables or self.notes)
