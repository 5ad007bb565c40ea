"""How long work tells of its progress."""


class Progress:
    """Is told how the work goes, and by default tells nobody."""

    def stage(self, name: str) -> None: ...

    def tick(self, steps: int = 1) -> None: ...
