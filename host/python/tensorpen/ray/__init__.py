"""tensorpen on Ray. It needs the extra `tensorpen[ray]`, and a cluster that `ray.init` named."""

from ._actors import cluster
from ._batches import BatchFunction

__all__ = ["BatchFunction", "cluster"]
