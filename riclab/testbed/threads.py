"""Holds BLAS and OpenMP to one thread during a call. With more, a matrix product differs in its last bits."""

from threadpoolctl import ThreadpoolController


class OneThread:
    """`ThreadpoolController.limit` does the same, but takes as long as a step."""

    def __init__(self) -> None:
        self._libraries = ThreadpoolController().lib_controllers
        self._counts_before: list[list[int]] = []

    def __enter__(self) -> None:
        counts = [library.get_num_threads() for library in self._libraries]
        self._counts_before.append(counts)
        for library, count in zip(self._libraries, counts, strict=True):
            if count != 1:
                library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        for library, count in zip(self._libraries, self._counts_before.pop(), strict=True):
            if count != 1:
                library.set_num_threads(count)
