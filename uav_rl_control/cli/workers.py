"""Where a command's parallel work runs, and its progress bar."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from uav_rl_control.cli.options import add_settings, need, settings_from
from uav_rl_control.settings.schema import SettingError, setting
from uav_rl_control.training.progress import Progress

_CONNECT_S = 10.0


@dataclass(frozen=True)
class Workers:
    workers: int | None = setting(None, "How many processes; by default one for each core", 1, 4096)
    cluster: str = setting("", "Work on a cluster: a Dask scheduler's tcp://HOST:PORT, or Ray's ray://HOST:PORT")


def add_workers(parser: ArgumentParser) -> None:
    add_settings(parser, Workers)


def _join(address: str, stack: ExitStack) -> str:
    """Returns joblib's name for the cluster's kind."""
    if address.startswith("ray://"):
        need("a Ray cluster", "ray")
        import ray
        from ray.util.joblib import register_ray

        stack.enter_context(ray.init(address))
        register_ray()
        return "ray"
    if not address.startswith(("tcp://", "tls://")):
        raise SettingError("cluster", f"{address!r} is neither Dask's tcp://HOST:PORT nor Ray's ray://HOST:PORT")
    need("a Dask cluster", "distributed")
    from distributed import Client

    stack.enter_context(Client(address, timeout=_CONNECT_S)).wait_for_workers(1, _CONNECT_S)
    return "dask"


@contextmanager
def workers(arguments: Namespace) -> Iterator[None]:
    """Inside it, a plain joblib.Parallel() runs on the chosen workers."""
    need("parallel work", "joblib")
    from joblib import parallel_config

    settings = settings_from(Workers, arguments)
    with ExitStack() as stack:
        try:
            backend = _join(settings.cluster, stack) if settings.cluster else "loky"
        except (OSError, ValueError) as error:
            raise SettingError("cluster", f"cannot work on {settings.cluster}: {error}".splitlines()[0]) from None
        with parallel_config(backend, n_jobs=settings.workers or -1):
            yield


@contextmanager
def progress_bar() -> Iterator[Progress]:
    from tqdm import tqdm

    with tqdm(total=1.0, disable=None, bar_format="{percentage:3.0f}% |{bar}| {elapsed}<{remaining}  {desc}") as bar:

        def show(share: float, note: str) -> None:
            bar.set_description_str(note, refresh=False)
            bar.update(min(share, 1.0) - bar.n)

        yield show
