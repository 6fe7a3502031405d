"""`python -m tests.default_views` writes the metrics of sql/metrics.toml into the views that list them."""

from abkit.config.settings import Config
from abkit.engine.files import SPAN
from abkit.measure.builtin import builtin_metrics
from abkit.measure.views import metric_spans
from tests.support import ROOT


def filled_views():
    found = {}
    for name, spans in metric_spans(builtin_metrics(Config().definitions), Config(), {}).items():
        path = ROOT / f"sql/{name}.sql"

        def fill(span, spans=spans):
            return (
                f"/*<{span[1]}>*/ {spans[span[1]]} /*</>*/".replace("*/  /*", "*/ /*") if span[1] in spans else span[0]
            )

        found[path] = SPAN.sub(fill, path.read_text())
    return found


if __name__ == "__main__":
    for path, text in filled_views().items():
        path.write_text(text)
