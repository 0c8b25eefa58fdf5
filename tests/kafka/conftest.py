from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import pytest

from tests.kafka.helpers import Site, Worker, prepared
from tests.support.stack import Cluster


@pytest.fixture
def site(cluster: Cluster) -> Iterator[Site]:
    with prepared(cluster.environment) as site:
        yield site


@pytest.fixture
def start_worker(tmp_path: Path) -> Iterator[Callable[[Mapping[str, str]], Worker]]:
    numbers = count()
    with ExitStack() as started:
        yield lambda environment: started.enter_context(closing(Worker(environment, tmp_path / str(next(numbers)))))
