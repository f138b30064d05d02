"""What the server tells Prometheus."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from nhg_core.serving.supply import ModelProvider

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_ARTICLES = tuple(2**power for power in range(9))


class ServerMetrics(Collector):
    def __init__(self, supply: ModelProvider, waiting: Callable[[], int]) -> None:
        self._supply, self._waiting = supply, waiting
        self.registry = own = CollectorRegistry()
        self.requests = Counter("nhg_requests", "Requests for headlines.", ["status"], registry=own)
        self.seconds = Histogram(
            "nhg_request_seconds", "Of those that succeeded.", buckets=_SECONDS, registry=own
        )
        self.batches = Histogram(
            "nhg_batch_articles", "Articles searched together.", buckets=_ARTICLES, registry=own
        )
        ProcessCollector(registry=own)
        own.register(self)

    def collect(self) -> Iterator[Metric]:
        supply = self._supply
        yield GaugeMetricFamily("nhg_queue_articles", "Articles that wait.", self._waiting())
        if supply.predictor.version is not None:
            yield GaugeMetricFamily("nhg_model_version", "Which answers.", supply.predictor.version)
            yield GaugeMetricFamily(
                "nhg_model_stale", "1 if that may not be the live one.", int(bool(supply.problem))
            )
            yield CounterMetricFamily(
                "nhg_model_load_failures", "Failed tries at a live version.", supply.failed_loads
            )
