"""Load, start or connect to the labeler that the settings name."""

from collections.abc import Iterator
from contextlib import contextmanager

from winnow.config.settings import LabelerSettings, ModelSettings, SamplingSettings
from winnow.errors import WinnowError
from winnow.model.sampling.local import LocalPolicy
from winnow.model.serving.launch import chat_server
from winnow.rl.endpoint_labeler import EndpointLabeler
from winnow.rl.labeler import Labeler, LikelihoodLabeler
from winnow.rl.tree_labeler import TreeLabeler
from winnow.util.openai_client import Endpoint, EndpointError
from winnow.worlds import TaskWorld


@contextmanager
def open_labeler(
    settings: LabelerSettings, world: TaskWorld, policy: ModelSettings
) -> Iterator[Labeler]:
    """Yield a labeler that is known to answer."""
    name, identity = settings.name, f"{settings.name}@{settings.revision}"
    if settings.kind == "parse_tree":
        yield TreeLabeler(world)
    elif settings.kind == "vllm":
        with chat_server(settings) as endpoint:
            yield EndpointLabeler(_answering(endpoint, name), name, f"vllm {identity}")
    elif settings.url:
        endpoint = _answering(Endpoint(settings.url, settings), name)
        yield EndpointLabeler(endpoint, name, f"{endpoint.url} {name}")
    else:
        sampling = SamplingSettings(temperature=1.0, max_new_tokens=12)
        loaded = LocalPolicy.load(settings.beside(policy), sampling)
        yield LikelihoodLabeler(identity, loaded, loaded.score)


def _answering(endpoint: Endpoint, name: str) -> Endpoint:
    """Fail now, and not once the seeds have been sampled, if the labeler cannot be reached."""
    body = {"model": name, "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1}
    try:
        endpoint.choice("chat/completions", body, lambda choice: choice["message"])
    except EndpointError as error:
        raise WinnowError(
            f"The labeler does not answer. {error}\nIt must serve {name} at an address that this "
            "job can reach. With `labeler.kind: vllm` and no `url`, the job starts it by itself."
        ) from None
    return endpoint
