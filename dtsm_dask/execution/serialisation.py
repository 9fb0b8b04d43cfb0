"""Task arguments that only workers unpickle."""

from functools import cached_property
from typing import Any

from distributed.protocol.pickle import dumps, loads


class SerialisedArgument[Value]:
    """A task argument that the scheduler forwards as bytes.

    The scheduler unpickles every task graph, and unpickling a file system such as SFTP or HDFS
    connects to it. The scheduler may have neither the driver nor the credentials for that.
    """

    def __init__(self, value: Value) -> None:
        self._pickled_value: bytes = dumps(value)

    def __getstate__(self) -> dict[str, Any]:
        return {"_pickled_value": self._pickled_value}

    @cached_property
    def value(self) -> Value:
        return loads(self._pickled_value)
