"""The server's Prometheus metrics."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from nhg_core.serving.model_provider import ModelProvider

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_ARTICLES = tuple(2**power for power in range(9))


class ServerMetrics(Collector):
    """What the server tells Prometheus about its requests, its queue and its model."""

    def __init__(self, provider: ModelProvider, waiting: Callable[[], int]) -> None:
        self._provider, self._waiting = provider, waiting
        self.registry = own = CollectorRegistry()
        self.requests = Counter("nhg_requests", "Requests for headlines.", ["status"], registry=own)
        self.seconds = Histogram(
            "nhg_request_seconds",
            "Seconds that successful requests took.",
            buckets=_SECONDS,
            registry=own,
        )
        self.batches = Histogram(
            "nhg_batch_articles", "Articles searched together.", buckets=_ARTICLES, registry=own
        )
        ProcessCollector(registry=own)
        own.register(self)

    def collect(self) -> Iterator[Metric]:
        provider, predictor = self._provider, self._provider.predictor
        yield GaugeMetricFamily("nhg_queue_articles", "Articles that wait.", self._waiting())
        if predictor is None or predictor.version is not None:
            version = predictor.version if predictor else 0
            yield GaugeMetricFamily("nhg_model_version", "The version that answers.", version)
            yield GaugeMetricFamily(
                "nhg_model_stale",
                "1 if it may not be the live version.",
                int(bool(provider.problem)),
            )
            yield CounterMetricFamily(
                "nhg_model_load_failures", "Failed tries at a live version.", provider.failed_loads
            )
