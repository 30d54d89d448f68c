"""What `bisect` searches through, and how far it has got. The run's own rounds are its proof."""

from fairlane.model.base import Frozen
from fairlane.model.study import Client, Entry, Study


class Revision(Frozen):
    """A release, or a commit."""

    name: str  # its version, or the start of its hash
    commit: str | None = None
    subject: str = ""  # of a commit's message
    entry: Entry | None = None  # of a release, whose settings can have other names


class Bisection(Frozen):
    client: Client
    entry: Entry
    revisions: tuple[Revision, ...]  # from the good one to the bad one
    budget_s: float  # of the search
    passed_over: dict[str, str] = {}  # by name, with the reason
    is_searched: bool = False

    def study_of(self, study: Study, *places: int) -> Study:
        """Its one scenario, with these revisions as its clients."""
        chosen = [self.revisions[place] for place in places]
        entries = tuple(
            (each.entry or self.entry).model_copy(update={"client": each.name}) for each in chosen
        )
        consumers = [study.client(self.entry.consumer.client)] if self.entry.consumer else []
        return study.model_copy(
            update={
                "clients": (*map(self._client_of, chosen), *consumers),
                "scenarios": (study.scenarios[0].model_copy(update={"entries": entries}),),
            }
        )

    def _client_of(self, revision: Revision) -> Client:
        if source := self.client.source:
            source = source.model_copy(update={"ref": revision.commit, "commit": revision.commit})
        version = self.client.version if source else revision.name
        return Client(name=revision.name, library=self.client.library, version=version, source=source)
