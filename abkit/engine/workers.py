"""Run abkit's own functions on Spark's workers. Each task gets a few items, and sends back Arrow batches."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from abkit.errors import InputError
from abkit.version import VERSION

# In a row that holds an answer and no event: the item's number, and the answer or the error.
NUMBER, ANSWER = "abkit_item", "abkit_answer"
MAX_TASKS = 2000
NO_ABKIT = (
    f"Spark's workers need abkit {VERSION}, with the extras that read your logs. Install it there, and name that Python"
    " in PYSPARK_PYTHON."
)


def on_workers(session: Any, function: Callable[[Any], Iterator[Any]], items: Sequence[Any], schema: Any) -> Any:
    """A frame of the batches that the function yields for each item, with a row for the answer that it yields last."""
    from pyspark.sql.pandas.types import from_arrow_schema

    whole = pa.schema([*schema, (NUMBER, pa.int64()), (ANSWER, pa.binary())])
    sent = pa.table({NUMBER: range(len(items)), ANSWER: [*map(pickle.dumps, items)]})
    pickled, version = pickle.dumps(function), VERSION

    # This is sent whole, and so can tell of a worker that lacks abkit.
    def task(batches: Iterator[Any]) -> Iterator[Any]:
        try:
            from abkit.engine import workers
        except ImportError:
            raise RuntimeError(NO_ABKIT) from None
        if version != workers.VERSION:  # type: ignore[attr-defined]
            raise RuntimeError(NO_ABKIT)
        for row in (row for batch in batches for row in batch.to_pylist()):
            yield from workers.work(pickle.loads(pickled), row[NUMBER], pickle.loads(row[ANSWER]), whole)

    frame = session.createDataFrame(sent).repartitionByRange(min(len(items), MAX_TASKS), NUMBER)
    return frame.mapInArrow(task, from_arrow_schema(whole))


def work(function: Callable[[Any], Iterator[Any]], number: int, item: Any, schema: Any) -> Iterator[Any]:
    """A fault of the input is an answer too. Spark would only try the task again."""
    answer = None
    try:
        for answer in function(item):
            if isinstance(answer, pa.RecordBatch):
                unused = [pa.nulls(len(answer), schema.field(name).type) for name in (NUMBER, ANSWER)]
                yield pa.RecordBatch.from_arrays([*answer.columns, *unused], schema=schema)
    except InputError as error:
        answer = error
    yield pa.RecordBatch.from_pylist([{NUMBER: number, ANSWER: pickle.dumps(answer)}], schema)


def answers_in(frame: Any) -> list[Any]:
    rows = sorted(map(tuple, frame.where(f"{NUMBER} IS NOT NULL").select(NUMBER, ANSWER).collect()))
    answers = [pickle.loads(answer) for _, answer in rows]
    for error in (answer for answer in answers if isinstance(answer, InputError)):
        raise error
    return answers


def rows_in(frame: Any) -> Any:
    return frame.where(f"{NUMBER} IS NULL").drop(NUMBER, ANSWER)


def only_answer(function: Callable[[Any], Any], item: Any) -> Iterator[Any]:
    yield function(item)
